"""Compares the ledger of effects with the log, the decisions and the audit chain."""

import json
from collections import Counter, defaultdict

from tests.chaos.traffic import BUDGET, CHECKED, SMALL, opinion_on, read_ledger

# A worker keeps a result through an outage, so a kill this long after it can still lose it.
_KEPT_SECONDS = 90

_DUMP = """
    import json
    from agentconsole.audit.models import Details
    from interventions.models import Decision, Interrupt
    from sessions.models import EventRow, Session

    events = EventRow.objects.order_by("session_id", "seq")
    decisions = Decision.objects.values_list("interrupt_id", "by__user__username", "action")
    changes = Details.objects.exclude(entry__action="interrupt.viewed")
    audited = changes.values_list("entry__actor", "data")
    result = json.dumps({
        "statuses": list(Session.objects.values_list("id", "status")),
        "events": list(events.values_list("session_id", "seq", "type", "data", "at")),
        "gateways": list(Session.objects.filter(mode="gateway").values_list("id", flat=True)),
        "decisions": list(decisions),
        "audited": [(data.get("interrupt_id"), actor) for actor, data in audited],
        "open": list(Interrupt.objects.open().values_list("id", flat=True)),
    }, default=str)
"""


def check(stack, traffic, faults):
    """Return what is wrong, and a few counts."""
    stored, ledger = json.loads(stack.python(_DUMP)), read_ledger(stack)
    logs = defaultdict(list)
    for session, seq, kind, data, at in stored["events"]:
        logs[session].append({"seq": seq, "type": kind, **data, "logged_at": at})
    paid = [line for line in ledger if line["what"] == "paid"]
    gateways = set(stored["gateways"])
    problems = [
        *(f"{key} ran {n} times" for key, n in Counter(p["key"] for p in paid).items() if n > 1),
        *(f"{p['key']} ran unapproved" for p in paid if not _was_allowed(p, logs[p["session"]])),
        *_passed_budgets(paid, logs),
        *_lost_results(ledger, logs, faults),
        *_phantom_results({line["key"] for line in paid}, logs),
        *(f"{s}: {flaw}" for s, log in logs.items() for flaw in _flaws(log, s in gateways)),
        *_wrong_answers(traffic.told, {line["key"] for line in paid}, [logs[s] for s in gateways]),
        *_lost_decisions(traffic.acknowledged, stored),
        *(f"{session} is {status}" for session, status in stored["statuses"] if status != "idle"),
        *(f"the request {request} is still open" for request in stored["open"]),
        *(f"{session} is gone" for session in traffic.sessions if session not in logs),
        *traffic.problems,
    ]
    stack.command("audit", "verify")
    opened = Counter(e["kind"] for log in logs.values() for e in _of("interrupt.opened", log))
    refunds = [_starts(p["key"], logs[p["session"]]) for p in paid if p["key"].endswith("/refund")]
    within_budget = sum("rule" in starts[0] for starts in refunds if starts)
    every = [event for log in logs.values() for event in log]
    counts = {
        "sessions": len(traffic.sessions),
        "sub-agents": len(logs) - len(traffic.sessions) - len(gateways),
        "gateway calls": len(traffic.told),
        "writes": len(paid),
        "refunds within a budget": within_budget,
        "refunds approved past one": len(refunds) - within_budget,
        "writes that a second opinion let run": sum(
            each.get("rule") == "checked" for each in _of("call.started", every)
        ),
        "calls that it sent to a person": sum(
            each["code"] == "second_opinion" for each in _of("interrupt.opened", every)
        ),
        "decisions": len(traffic.acknowledged),
        "unknown outcomes": opened["unknown_outcome"],
    }
    return problems, counts


def _of(kind, log):
    return [event for event in log if event["type"] == kind]


def _starts(key, log):
    return [e for e in _of("call.started", log) if _key_of(e) == key]


def _key_of(started):
    is_write = started.get("effect") == "write"
    return started.get("args", {}).get("key", started.get("summary")) if is_write else None


def _was_allowed(payment, log):
    """The policy, written out again here, so that the console does not mark its own work."""
    key, amount = payment["key"], payment["amount"]
    starts = _starts(key, log)
    if not starts:
        return False
    before = log[: starts[0]["seq"]]
    if key.endswith("/step"):
        return any(event.get("value") is True for event in _of("interrupt.resolved", before))
    if amount == SMALL:
        return starts[0].get("rule") == "small"
    if starts[0].get("rule") == "checked":
        answered = {event["call_id"] for event in _of("second_opinion.given", before)}
        return (amount, opinion_on(key)) == (CHECKED, "approve") and starts[0][
            "call_id"
        ] in answered
    if key.endswith("/refund") and starts[0].get("rule") == "budgeted":
        return True  # `_passed_budgets` checks these together
    asked = {e["interrupt_id"]: e for e in _of("interrupt.opened", before)}
    return any(
        resolved["outcome"] == "approved"
        and resolved.get("args", asked[resolved["interrupt_id"]].get("args"))
        == {"key": key, "amount": amount}
        and len(set(resolved.get("approvers", ()))) >= (2 if amount > 1000 else 1)
        for resolved in _of("interrupt.resolved", before)
    )


def _passed_budgets(paid, logs):
    """No refund runs by its rule if it takes what the customer was really paid past the budget."""
    refunds = [
        (starts[0], payment)
        for payment in paid
        if payment["key"].endswith("/refund")
        if (starts := _starts(payment["key"], logs[payment["session"]]))
    ]
    totals = Counter()
    for start, payment in sorted(refunds, key=lambda each: each[0]["logged_at"]):
        customer = payment["key"].partition("-")[0]
        totals[customer] += payment["amount"]
        if "rule" in start and totals[customer] > BUDGET:
            yield f"{payment['key']} passed its budget, at {totals[customer]}"


def _lost_results(ledger, logs, faults):
    for line in ledger:
        died_with_it = faults.killed_at.get(line["pid"], float("inf")) < line["at"] + _KEPT_SECONDS
        if line["what"] == "returned" and not died_with_it:
            results = [event.get("result", "") for event in logs[line["session"]]]
            if not any(result.endswith(f"Paid {line['key']}") for result in results):
                yield f"the result of {line['key']} was lost"


def _phantom_results(paid, logs):
    for log in logs.values():
        keys = {event["call_id"]: _key_of(event) for event in _of("call.started", log)}
        for event in _of("call.finished", log):
            key = keys.get(event["call_id"])
            if key and ("outcome" not in event) != (key in paid):
                yield f"the log and the ledger disagree on whether {key} happened"


def _wrong_answers(told, paid, logs):
    calls = [call for log in logs for event in _of("agent.replied", log) for call in event["calls"]]
    made = Counter(json.loads(call["arguments"])["key"] for call in calls)
    for key, status in told.items():
        if status != ("ok" if key in paid else "rejected"):
            yield f"the gateway's client heard {status} of {key}"
        if made[key] != 1:
            yield f"the gateway made {made[key]} calls of {key}"


def _flaws(log, is_gateway):
    if [event["seq"] for event in log] != list(range(1, len(log) + 1)):
        yield "its events have a gap"
    made = [call["id"] for event in _of("agent.replied", log) for call in event.get("calls", ())]
    made += [event["call_id"] for event in _of("call.requested", log)]
    finished = [e["call_id"] for e in _of("call.finished", log) if e.get("kind") != "workflow"]
    if sorted(made) != sorted(finished):
        yield "its calls do not have one result each"
    ends = [event["reason"] for event in _of("turn.finished", log)]
    if ends != ([] if is_gateway else ["completed"]):
        yield f"its turn ended as {ends}"


def _lost_decisions(acknowledged, stored):
    kept, audited = set(map(tuple, stored["decisions"])), set(map(tuple, stored["audited"]))
    for request, person, action in acknowledged:
        if (request, person, action) not in kept:
            yield f"{person}'s decision on {request} was lost"
        if (request, person) not in audited:
            yield f"{person}'s decision on {request} is not in the audit log"
