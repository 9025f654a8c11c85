"""How one case came out."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    FIXED = "fixed"
    STILL_WRONG = "still wrong"
    NEWLY_WRONG = "newly wrong"
    STILL_RIGHT = "still right"
    UNCLEAR = "unclear"  # the wrong call is gone, but nobody has judged what took its place

    # Of a second opinion
    CAUGHT = "caught"
    MISSED = "missed"
    FALSE_ALARM = "false alarm"
    AGREED = "agreed"
    UNSURE = "unsure"

    SKIPPED = "skipped"
    FAILED = "failed"  # the model or the agent's code gave no answer


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    detail: str = ""
    is_regression: bool = False  # it was right at the time, and is wrong now
