"""An approved call and a deadline, on a quiet stack and during two floods of other work."""

import statistics
import time
import uuid
from datetime import datetime

from benchmarks import stacks
from benchmarks.filling import copy_request
from benchmarks.services import Console
from benchmarks.table import Row
from tests.harness.programs import wait_until

HUNG, REQUESTS, PEOPLE = 300, 1000, 40

_GIVE_UP_SECONDS = 5
_DEADLINES = 10  # spread evenly over one round of the sweeper
_POLICY = """
    [[rule]]
    name = "calls"
    agent = "payer"
    tool = "pay"
    then = "ask"
    storm = "10000 per 1s"

    [[rule]]
    name = "deadlines"
    tool = "store"
    then = "ask"
    deadline = "2s"
    on_timeout = "expire"
    storm = "10000 per 1s"

    [[rule]]
    name = "nobody"
    agent = "stepper"
    tool = "pay"
    then = "ask"
    approver = "args.amount <= person.limit"
"""
_ARRIVE = """
    from datetime import timedelta
    from agentconsole.accounts.people import add_person
    from agentconsole.core import clock
    from interventions.models import Presence

    until = clock.now() + timedelta(hours=1)
    people = [add_person(f"junior{n}", "operator", attributes={"limit": 1}) for n in range(count)]
    Presence.objects.bulk_create(
        Presence(person=person, available=True, online_until=until) for person in people
    )
"""
_LEAVE = "from interventions.models import Presence; Presence.objects.update(available=False)"


def measure(stack, options):
    for name, source in stacks.sources(options).items():
        with stacks.running(options, source) as own:
            yield _floods(name, own, options)


def _floods(name, stack, options):
    stack.load_policy(_POLICY)
    hung, requests, people = (options.sized(count) for count in (HUNG, REQUESTS, PEOPLE))
    calls = 3 * options.rounds + 1  # enough to span several rounds of the sweeper
    sessions = [[stack.start_session("payer") for _ in range(calls)] for _ in range(3)]
    first, second, third = ([stack.wait_for_request(each) for each in some] for some in sessions)
    found = {"quiet": _probe(stack, first)}

    unwanted = stack.start_session("stepper", "0 pay")
    stack.wait_for_request(unwanted)
    copy_request(stack, unwanted, requests - 1)
    stack.python(_ARRIVE, count=people)
    time.sleep(1)  # until the sweeper has begun
    found[f"{requests:,} requests that none of {people} people may approve"] = _probe(stack, second)
    stack.python(_LEAVE)

    # Otherwise what is left of the first flood would be measured as part of the second.
    stack.kill("worker-1")
    stack.start("worker-1")
    for _ in range(hung):
        stack.start_session("hanger")
    time.sleep(2)  # until they hang
    found[f"{hung} sessions of another agent hung in a read"] = _probe(stack, third)

    figures, ratios = {}, {}
    for what, quiet in found["quiet"].items():
        for when, each in found.items():
            ms = each[what]
            figures[f"{what}, {when}"] = f"{ms:.0f} ms" if ms else f"over {_GIVE_UP_SECONDS} s"
            if ms and quiet and when != "quiet":
                ratios[f"{what}, {when}, to quiet"] = ms / quiet
    return Row(f"During a flood: {name}", figures, ratios)


def _probe(stack, requests):
    return {
        "decision to the tool's start": _unless_given_up(_call_ms, stack, requests),
        "deadline to its expiry": _unless_given_up(_deadline_ms, stack),
    }


def _unless_given_up(measure, *args):
    try:
        return statistics.median(measure(*args))
    except TimeoutError:
        return None


def _call_ms(stack, requests):
    console, samples = Console(stack), []
    for request in requests:
        sent = time.time()
        console.approve(request["id"])
        time.sleep(0.17)  # so that the samples fall at different points of the sweeper's round
        paid_at = wait_until(lambda r=request: console.paid_at(r["session"]), _GIVE_UP_SECONDS)
        samples.append((paid_at - sent) * 1000)
    return samples[1:]  # the first warms up


def _deadline_ms(stack):
    """The requests come from an outside agent, so that they open even if no turn can run."""
    api, began, routes = stack.api("shop"), time.monotonic(), []
    for number in range(_DEADLINES):
        time.sleep(max(began + number / _DEADLINES - time.monotonic(), 0))
        key = str(uuid.uuid4())
        call = {"agent": "outside", "conversation": key, "key": key, "tool": "store", "args": {}}
        routes.append(
            f"interrupts/{api.post('interrupts', json=call).raise_for_status().json()['id']}"
        )
    time.sleep(2)
    samples = []
    for route in routes:
        request = api.get(route, params={"wait": _GIVE_UP_SECONDS}).raise_for_status().json()
        if request["status"] != "expired":
            raise TimeoutError
        due, expired = (
            datetime.fromisoformat(request[at]) for at in ("deadline_at", "resolved_at")
        )
        samples.append((expired - due).total_seconds() * 1000)
    return samples
