"""What a webhook is sent."""

from dataclasses import asdict

from agentconsole.core import clock
from agentconsole.core.display.text import spelled
from agentconsole.core.http.links import absolute
from agentconsole.runtime.jsontext import JsonObject
from interventions.models import Interrupt
from sessions.log import frames
from sessions.log.events import Event, InterruptOpened, InterruptResolved, TurnFinished
from sessions.models import Session

TEST = "webhook.test"

_LONGEST_QUOTE = 400  # escaped, it still fits Slack's 3,000 characters for a block


def subject(event: Event, session: Session, interrupt: Interrupt | None) -> str:
    """Return a one-line summary of the event, for the delivery log and for Slack."""
    about = _shortened(interrupt.summary or interrupt.reason) if interrupt else ""
    match event.payload:
        case InterruptOpened():
            return f"{session.agent} needs a decision: {about}"
        case InterruptResolved(outcome=outcome, by=by):
            verb = "modified" if outcome == "approved" and event.payload.args else outcome
            return f"{verb.capitalize()}{f' by {by}' if by else ''}: {about}"
        case TurnFinished(reason=reason):
            return f"{session.agent} ended a turn: {reason.replace('_', ' ')}"
    return event.payload.type


def for_programs(event: Event, session: Session, interrupt: Interrupt | None) -> JsonObject:
    """Return the event as the API gives it, with enough context to act on without a request."""
    public = frames.public(event)
    about = {"tool": interrupt.tool or None, "summary": interrupt.summary} if interrupt else {}
    context = {
        "seq": event.seq,
        "url": _link(session, interrupt),
        "session": {
            "id": str(session.id),
            "agent": session.agent,
            "customer": asdict(session.customer) if session.customer else None,
            "metadata": session.metadata,
            "parent": str(session.parent_id) if session.parent_id else None,
        },
    }
    data = about | public["data"] | context
    return {"type": public["type"], "timestamp": public["at"], "data": data}


def for_slack(event: Event, session: Session, interrupt: Interrupt | None) -> JsonObject:
    remarks = [session.customer_name or session.customer_id]
    match event.payload:
        case InterruptOpened(priority=priority, reason=reason):
            remarks += [f"{priority.capitalize()} priority", reason]
        case InterruptResolved(comment=text) | TurnFinished(detail=text):
            remarks.append(text)
    label = "Open the request" if interrupt else "Open the session"
    return _slack(subject(event, session, interrupt), remarks, _link(session, interrupt), label)


def storm_for_slack(interrupt: Interrupt) -> JsonObject:
    headline = f"A storm of {interrupt.tool or interrupt.code} requests from {interrupt.agent}"
    remark = "The rest of them are not posted here one by one."
    return _slack(headline, [remark], absolute("inbox"), "Open the inbox")


def test_for_programs() -> JsonObject:
    return {"type": TEST, "timestamp": clock.now().isoformat(), "data": {}}


def test_for_slack() -> JsonObject:
    return _slack("A test from agentconsole", [], absolute("inbox"), "Open the inbox")


def _link(session: Session, interrupt: Interrupt | None) -> str:
    return absolute("request", interrupt.id) if interrupt else absolute("session", session.id)


def _slack(headline: str, remarks: list[str], link: str, label: str) -> JsonObject:
    """Build a Slack message.

    Users' text goes in `plain_text`, where Slack reads no formatting, link or mention.
    """
    context = [_plain(_shortened(remark)) for remark in remarks if remark.strip()]
    return {
        "text": _plain(headline)["text"],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [
            {"type": "section", "text": _plain(headline)},
            *([{"type": "context", "elements": context}] if context else []),
            {"type": "section", "text": {"type": "mrkdwn", "text": f"<{link}|{label}>"}},
        ],
    }


def _plain(text: str) -> JsonObject:
    escaped = spelled(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"type": "plain_text", "text": escaped, "emoji": False}


def _shortened(text: str) -> str:
    line = " ".join(spelled(text[: _LONGEST_QUOTE + 1]).split())
    is_whole = max(len(text), len(line)) <= _LONGEST_QUOTE
    return line if is_whole else line[:_LONGEST_QUOTE] + "…"
