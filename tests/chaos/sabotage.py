"""Faults from inside a process: unreliable hints, and safeguards taken out to try the checker."""

import random

from agentconsole.core.realtime import publish
from interventions.policy.budgets.ledger import Ledger
from sessions.calls import records
from sessions.log import events, wake
from sessions.runner import lease


def install(environment):
    dice = random.Random(environment["CHAOS_SEED"])
    wake.wake_on_commit = _unreliable(wake.wake_on_commit, dice)
    publish.publish = _unreliable(publish.publish, dice)
    match environment.get("CHAOS_WITHOUT"):
        case "fence":
            lease.check = lambda log, fence: None
        case "started":
            _forget_starts()
        case "reservations":
            Ledger.reserve = lambda *args, **options: None


def _unreliable(send, dice):
    """Drops one in twenty, and doubles one in ten."""

    def sometimes(*args):
        for _ in range(dice.choices([0, 1, 2], [1, 17, 2])[0]):
            send(*args)

    return sometimes


def _forget_starts():
    """The runner's own memory has them, but whoever reads the log back does not."""
    parse = events.parse

    def forgetful(kind, version, data):
        is_start = kind == events.CallStarted.type and data.get("effect") == "write"
        return events.MessagesRead() if is_start else parse(kind, version, data)

    events.parse = forgetful
    records.note_start = lambda *args: None  # a call's row is unique, which also stops a second run
