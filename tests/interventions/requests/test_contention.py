"""Everything at once. On PostgreSQL, a lock taken out of order ends this in a deadlock."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial

from agentconsole.core import clock
from agentconsole.core.problems import Problem
from interventions.controls import pauses
from interventions.models import Interrupt
from interventions.requests import batches, deadlines, decisions
from interventions.routing import assignment, presence, sweep
from interventions.storms import detection
from sessions.log.events import InterruptResolved


def test_a_busy_floor_resolves_each_request_once_and_runs_only_what_was_approved(
    console, queue, caplog
):
    queue.rules(
        {"tool": "charge", "when": "args.amount % 3 == 0", "approvals": 2, "deadline": "10s"},
        {
            "tool": "charge",
            "when": "args.amount % 3 == 1",
            "deadline": "20s",
            "on_timeout": "expire",
        },
    )
    people = [queue.on_duty(f"supervisor{number}", capacity=2) for number in range(4)]
    console.person("service"), console.person("supervisor")

    def propose():
        for amount in range(1, 31):
            queue.call("charge", card="4111", amount=amount, settle=False)

    def work(seed):
        dice, by = random.Random(seed), people[seed]
        for _ in range(40):
            waiting = list(Interrupt.objects.open())
            picked = dice.sample(waiting, min(len(waiting), 2))
            acts = [
                partial(presence.set_available, dice.random() < 0.7, by=by),
                partial(presence.seen, [each.id for each in people]),
                partial(pauses.pause, "allow_rules", by=by),
                partial(batches.decide_many, [(each.id, 1) for each in picked], "approve", by=by),
            ]
            for request in picked[:1]:
                acts += [
                    partial(
                        decisions.decide, request.id, dice.choice(["approve", "reject"]), by=by
                    ),
                    partial(assignment.assign, request.id, to=dice.choice(people), by=by),
                    partial(assignment.release, request.id, by=by),
                    partial(assignment.escalate, request.id, by=by, note="Look"),
                    partial(console.cancel, request.session, settle=False),
                ]
            with suppress(Problem):
                dice.choice(acts)()

    def keep_time():
        for _ in range(25):
            clock.offset += timedelta(seconds=1)
            deadlines.sweep(), detection.sweep(), sweep.sweep()

    queue.at_once(propose, keep_time, *(partial(work, seed) for seed in range(4)))
    console.settle()

    closed = [each for each in console.requests(status=None) if not each.is_open]
    assert closed
    assert all(len(console.events(each.session, InterruptResolved)) == 1 for each in closed)
    approved = [each for each in closed if each.status == "approved"]
    assert all(len(set(each.approvers)) == each.terms.approvals for each in approved)
    assert Counter(amount for _, amount in queue.paid) == Counter(
        each.args["amount"] for each in approved if each.call_outcome != "cancelled"
    )
    assert [each.message for each in caplog.records if each.levelname != "INFO"] == []
