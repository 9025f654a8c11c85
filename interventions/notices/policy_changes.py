"""Tells the admins about proposals, and about whatever could weaken the need for two people."""

from typing import Any

from agentconsole.accounts.models import Person
from agentconsole.audit.chain import COMMAND_LINE
from agentconsole.core import clock
from interventions import announcements
from interventions.models import Notice
from interventions.notices import email, mailbox
from interventions.policy.models import Proposal
from interventions.policy.proposals import option


def proposal_changed(proposal: Proposal, by: Person | str, **_: Any) -> None:
    waiting = f"Proposal {proposal.pk} to change the policy waits for an admin"
    _withdraw(waiting)
    if proposal.is_open:
        text = f"{proposal.summary}, by {proposal.author}.\n{proposal.note}"
        _tell_others(by, waiting, text)
    else:
        title = (
            f"{proposal.closed_by} {proposal.status} proposal {proposal.pk} to change the policy"
        )
        _tell_others(by, title, f"{proposal.summary}.\n{proposal.comment}")


def option_changed(text: str, by: Person | str, **_: Any) -> None:
    _tell_others(by, text, f"Set by {_name(by)}.")


def admin_access_issued(what: str, by: Person | None, **_: Any) -> None:
    if option.is_on():
        text = f"By {_name(by)}. You are told because changes to the policy need two admins."
        _tell_others(by, what, text)


def _tell_others(by: Person | str | None, title: str, text: str) -> None:
    others = [each for each in option.admins() if each != by]
    mailbox.tell(others, Notice.Kind.POLICY_REVIEW, None, title, text.strip())


def _withdraw(title: str) -> None:
    unread = Notice.objects.filter(
        person__in=option.admins(), kind=Notice.Kind.POLICY_REVIEW, title=title, read_at=None
    )
    if told := dict(unread.values_list("id", "person_id")):
        unread.update(read_at=clock.now())
        email.cancel(told.keys())
        announcements.notified(set(told.values()))


def _name(by: Person | str | None) -> str:
    return by.name if isinstance(by, Person) else by or COMMAND_LINE
