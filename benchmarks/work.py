"""What every contestant does in a step, and the clock readings that it leaves."""

import json
import random
import time

_WORDS = "order refund parcel invoice customer courier address payment voucher return".split()  # noqa: SIM905


def _record(number):
    dice = random.Random(number)
    items = [
        {
            "sku": f"{dice.getrandbits(48):012x}",
            "name": " ".join(dice.sample(_WORDS, 3)),
            "price": dice.randint(100, 99_999) / 100,
            "quantity": dice.randint(1, 9),
        }
        for _ in range(11)
    ]
    return json.dumps({"order": number, "items": items})


# About 1 KB each, and made ahead so that no contestant is timed on making them.
RECORDS = [_record(number) for number in range(2100)]


class Stopwatch:
    """The model marks the start of each step."""

    def __init__(self):
        self.marks = []

    def mark(self):
        self.marks.append(time.perf_counter())

    @property
    def step_ms(self):
        return [(b - a) * 1000 for a, b in zip(self.marks, self.marks[1:], strict=False)]
