"""Records a verdict with its audit entry, and with any demotion that follows from it."""

from datetime import timedelta

from django.db.models import Q

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from agentconsole.core.realtime import topics
from agentconsole.runtime import masking
from interventions import audit_entries, notes
from interventions.quality.models import SpotCheck, Verdict
from interventions.quality.spot_checks import demoting, drawing, lookup

_VIEWING_LASTS = timedelta(seconds=45)  # an open page repeats it every 20 seconds


def give(check_id: lookup.CheckId, verdict: str, *, by: Person, comment: str = "") -> SpotCheck:
    """Mark a call right or wrong. Of two verdicts at once, the second is told who was first."""
    require(by, Permission.SUPERVISE)
    if verdict not in Verdict.values:
        raise Invalid.field("verdict", "Must be right or wrong.")
    comment = notes.checked_text(comment, "comment")
    with lookup.locked(check_id, by) as check:
        if reason := lookup.objection(by, check):
            raise Forbidden(reason)
        if check.checked_by:
            raise too_late(check)
        check.verdict, check.comment = verdict, comment
        check.checked_by, check.checked_at = by, clock.now()
        check.save()
        record(f"spot_check.{verdict}", check, by, comment=comment)
        demoting.review_rule_of(check)
    return check


def reopen(check_id: lookup.CheckId, *, by: Person) -> SpotCheck:
    """Withdraw a verdict that was given by mistake. A demotion that it caused stays."""
    require(by, Permission.SUPERVISE)
    with lookup.locked(check_id, by) as check:
        if reason := lookup.objection(by, check):
            raise Forbidden(reason)
        if check.checked_by is None:
            raise Conflict("This spot check has no verdict to withdraw.")
        if not may_withdraw(by, check):
            raise Forbidden(f"Only {check.checked_by.name} or an admin can withdraw this verdict.")
        withdraw(check, by)
    return check


def may_withdraw(person: Person, check: SpotCheck) -> bool:
    return check.checked_by == person or person.may(Permission.ADMINISTER)


def withdraw(check: SpotCheck, by: Person) -> None:
    before = check.verdict
    check.verdict, check.comment, check.checked_by, check.checked_at = "", "", None, None
    check.save()
    record("spot_check.reopened", check, by, withdrawn_verdict=before)


def note_viewing(check_id: lookup.CheckId, *, by: Person) -> None:
    """Show colleagues that this person has a check open, so that they take the next one."""
    require(by, Permission.SUPERVISE)
    check, now = lookup.get_check(check_id, by), clock.now()
    SpotCheck.objects.open().filter(viewer=by).exclude(id=check.id).update(viewer=None)
    is_free = Q(viewer=None) | Q(viewer=by) | Q(viewed_until__lte=now)
    free = SpotCheck.objects.open().filter(is_free, id=check.id)
    may_check = lookup.objection(by, check) is None
    is_theirs = may_check and free.update(viewer=by, viewed_until=now + _VIEWING_LASTS)
    if is_theirs and check.viewed_by != by:
        topics.announce(drawing.TOPIC)


def too_late(check: SpotCheck) -> Conflict:
    name = check.checked_by.name if check.checked_by else None
    detail = f"{name} has already marked this call {check.verdict}."
    return Conflict(detail, checked_by=name, verdict=check.verdict)


def record(action: str, check: SpotCheck, by: Person, **details: object) -> None:
    call = check.call
    audit_entries.record_call(
        action,
        call.session,
        call.tool,
        call.summary,
        by=by,
        spot_check=str(check.id),
        call_id=call.call_id,
        seq=check.started_seq,
        executed_args=masking.mask_arguments(call.args, call.secret),
        rules=[check.rule] if check.rule else None,
        drawn=check.is_drawn,
        **details,
    )
    topics.announce(drawing.TOPIC)
