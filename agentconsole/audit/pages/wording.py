"""Puts an entry into words."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.template.defaultfilters import capfirst, pluralize

from agentconsole.audit.chain import COMMAND_LINE, SYSTEM
from agentconsole.audit.models import Entry
from agentconsole.core.display.diffs import differences
from agentconsole.runtime.jsontext import JsonObject


@dataclass(frozen=True)
class Look:
    label: str
    icon: str
    tone: str = "muted"


_LOOKS = {
    "interrupt.opened": Look("Proposed", "pause"),
    "interrupt.approved": Look("Approved", "check", "is-ok"),
    "interrupt.modified": Look("Modified", "edit", "is-accent"),
    "interrupt.rejected": Look("Rejected", "x", "is-danger"),
    "interrupt.answered": Look("Answered", "check", "is-ok"),
    "interrupt.expired": Look("Expired", "clock", "is-warn"),
    "interrupt.cancelled": Look("Cancelled", "stop"),
    "interrupt.given_back": Look("Given back", "retry"),
    "interrupt.refreshed": Look("Found new facts", "search"),
    "interrupt.assigned": Look("Assigned", "reassign"),
    "interrupt.reassigned": Look("Reassigned", "reassign"),
    "interrupt.released": Look("Released", "reassign"),
    "interrupt.escalated": Look("Escalated", "escalate", "is-warn"),
    "interrupt.reprioritized": Look("Changed priority", "sort"),
    "session.reassigned": Look("Reassigned conversation", "reassign"),
    "call.allowed": Look("Allowed by rule", "policy", "is-ok"),
    "call.denied": Look("Denied by rule", "policy", "is-danger"),
    "call.executed": Look("Executed", "data"),
    "policy.changed": Look("Changed policy", "policy"),
    "rule.demoted": Look("Demoted rule", "policy", "is-warn"),
    "rule.reinstated": Look("Reinstated rule", "policy"),
    "spot_check.right": Look("Marked right", "verified", "is-ok"),
    "spot_check.wrong": Look("Marked wrong", "x", "is-danger"),
    "spot_check.flagged": Look("Flagged", "flag", "is-warn"),
    "spot_check.reopened": Look("Withdrew verdict", "retry"),
    "spot_check.shares_changed": Look("Changed spot checks", "verified"),
    "policy.proposed": Look("Proposed policy", "policy"),
    "policy.proposal_signed": Look("Accepted first", "check"),
    "policy.proposal_accepted": Look("Accepted proposal", "check", "is-ok"),
    "policy.proposal_declined": Look("Declined proposal", "x", "is-danger"),
    "policy.proposal_withdrawn": Look("Withdrew proposal", "stop"),
    "policy.two_people_on": Look("Required two people", "lock"),
    "policy.two_people_off": Look("Ended two people", "lock", "is-warn"),
    "reasons.changed": Look("Changed reasons", "policy"),
    "pause.started": Look("Paused", "pause", "is-warn"),
    "pause.ended": Look("Resumed", "play"),
    "storm.detected": Look("Detected storm", "storm", "is-warn"),
    "breaker.opened": Look("Opened breaker", "alert", "is-warn"),
    "interrupt.viewed": Look("Opened request", "eye"),
    "session.viewed": Look("Opened session", "eye"),
    "interrupt.noted": Look("Added a note", "note"),
    "interrupt.rehearsed": Look("Rehearsed", "play"),
    "question.answered": Look("Answered by rule", "policy", "is-ok"),
    "question.denied": Look("Declined by rule", "policy", "is-danger"),
    "call.reported_late": Look("Reported late", "clock", "is-warn"),
    "grant.given": Look("Allowed for session", "check", "is-ok"),
    "webhook.secret_rotated": Look("Rotated webhook secret", "key"),
    "webhook.sent_again": Look("Sent webhook again", "send"),
    "person.available": Look("Joined the queue", "user"),
    "person.unavailable": Look("Left the queue", "user"),
    "person.signed_in": Look("Signed in", "user"),
    "person.signed_out": Look("Signed out", "sign-out"),
    "person.sign_in_failed": Look("Refused sign-in", "lock", "is-warn"),
    "person.linked": Look("Linked single sign-on", "link"),
    "person.password_changed": Look("Changed password", "lock"),
    "person.totp_added": Look("Added authenticator", "lock"),
    "person.totp_removed": Look("Removed authenticator", "lock"),
    "person.recovery_codes_renewed": Look("Renewed recovery codes", "lock"),
    "sign_in.requirement_changed": Look("Changed sign-in", "lock"),
    "audit.exported": Look("Exported", "export"),
    "eval.exported": Look("Exported test cases", "export"),
    "audit.key_rotated": Look("Rotated key", "key"),
    "data.erased": Look("Erased data", "trash", "is-danger"),
    "data.expired": Look("Expired data", "trash"),
}
_ICONS = {
    "person": "user",
    "team": "team",
    "token": "key",
    "hold": "lock",
    "session": "sessions",
    "webhook": "send",
}

# The page has a place of its own for each of these. Any other key goes into a plain table.
_PLACED = {
    *("summary", "comment", "proposed_args", "executed_args", "before", "after", "facts"),
    *("interrupt_id", "seq", "rules", "policy_version", "model", "role", "skills", "reason"),
    *("code", "approvals", "approvals_needed", "erased", "kind", "revision", "outcome"),
    *("call_id", "preview", "customer_mark", "customer_name", "from", "to"),
    *("checks", "records", "record_from", "ids", "evidence", "metadata", "new_facts"),
    *("warnings", "shadow", "shadow_unchecked", "budgets", "second_opinion"),
    *("last_said", "unread_messages", "draft", "looked_up_at"),
}


def look_of(action: str) -> Look:
    noun, _, verb = action.replace("_", " ").partition(".")
    return _LOOKS.get(action) or Look(capfirst(f"{verb} {noun}".strip()), _ICONS.get(noun, "note"))


class Line:
    """An entry, prepared for the templates."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.details = entry.kept_details
        self.data: JsonObject = self.details.data if self.details else {}
        self.look = look_of(entry.action)

    @property
    def actor_icon(self) -> str:
        """Return the actor's icon. It is empty for a person, who is shown by their initials."""
        if self.entry.actor in (SYSTEM, COMMAND_LINE):
            return "policy"
        return "agent" if self.entry.actor == self.entry.agent and "role" not in self.data else ""

    @cached_property
    def changed(self) -> set[str]:
        proposed, executed = self.data.get("proposed_args"), self.data.get("executed_args")
        if proposed is None or executed is None:
            return set()
        return {
            name
            for name in proposed | executed
            if (name in proposed) != (name in executed)
            or any(differences(proposed[name], executed[name]))
        }

    @property
    def args(self) -> JsonObject | None:
        """Return the arguments that ran, without the changed ones, which are shown side by side."""
        args = self.data.get("executed_args", self.data.get("proposed_args"))
        return args and {name: value for name, value in args.items() if name not in self.changed}

    def is_execution_of(self, other: "Line") -> bool:
        """Return True if this entry records a run with the other entry's arguments.

        An approval that a second person rejected, or changed again, never ran.
        """
        same_args = self.data.get("executed_args") == other.data.get("executed_args")
        return self.entry.action == "call.executed" and same_args

    @property
    def looked_up_at(self) -> datetime | None:
        written = self.data.get("looked_up_at")
        return datetime.fromisoformat(written) if written else None

    @property
    def rest(self) -> JsonObject:
        return {k: v for k, v in self.data.items() if k not in _PLACED and v not in (None, "", {})}

    @property
    def gist(self) -> str:
        if self.details is None:
            return ""
        comment = self.data.get("comment")
        facts = self.data.get("summary") or capfirst(", ".join(filter(None, self._facts())))
        return " · ".join(filter(None, [facts, comment and f"“{comment}”"]))

    def _facts(self) -> list[Any]:
        data, action, changed = self.data, self.entry.action, len(self.changed)
        if action == "interrupt.opened":
            return [f"held for review: {data.get('code') or data.get('kind', 'a request')}"]
        if action == "call.executed":
            return [
                {"unknown": "outcome unknown"}.get(data.get("outcome", ""), data.get("outcome"))
            ]
        if action.startswith(("call.", "question.")):
            rules = data.get("rules") or []
            return [rules and f"rule{pluralize(rules)} {', '.join(rules)}"]
        counted = (data.get("approvals_needed") or 1) > 1 and "executed_args" in data
        return [
            changed and f"{changed} argument{pluralize(changed)} changed",
            counted and f"{data.get('approvals', 0)} of {data['approvals_needed']} approvals",
            " ".join(f"{way} {data[way]}" for way in ("from", "to") if data.get(way)),
        ]
