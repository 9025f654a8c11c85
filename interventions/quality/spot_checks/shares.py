"""Says which share of writes is drawn. A rule's `spot_check` replaces the admins' default."""

import functools

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core.problems import Invalid
from interventions.controls import snapshot
from interventions.controls.snapshot import Snapshot
from interventions.policy.percentages import read_percentage, write_percentage
from interventions.quality.models import Shares
from sessions.ports import Allowed


def share_for(allowed: Allowed, controls: Snapshot) -> float:
    """Return the chance that a write is drawn. If several rules asked, the largest share counts."""
    names = [allowed.rule] if allowed.rule else allowed.asked_by
    rules = (rule for rule in controls.policy.deciding if rule.name in names)
    if own := [rule.spot_check for rule in rules if rule.spot_check is not None]:
        return max(own)
    defaults = _stamped(controls.stamp)
    return defaults.allowed if allowed.rule else defaults.approved


def get_shares(*, by: Person) -> dict[str, str]:
    require(by, Permission.READ_INSIGHTS)
    return _written(Shares.current())


@transaction.atomic
def set_shares(*, allowed: str, approved: str, by: Person) -> dict[str, str]:
    """Set the default shares, each written like "5%"."""
    require(by, Permission.ADMINISTER)
    new = Shares(pk=1, allowed=_read("allowed", allowed), approved=_read("approved", approved))
    chain.lock()
    before, after = _written(Shares.current()), _written(new)
    if before != after:
        new.save()
        snapshot.renew()
        subject = f"Check {after['allowed']} of allowed calls and {after['approved']} of approvals"
        details = {"before": before, "after": after}
        chain.record("spot_check.shares_changed", by=by, subject=subject, details=details)
    return after


@functools.lru_cache(maxsize=4)
def _stamped(stamp: str) -> Shares:
    """Read the row once for each stamp of the controls, so that a write costs no query."""
    return Shares.current() if stamp else Shares()


def _read(field: str, text: str) -> float:
    try:
        return read_percentage(text)
    except ValueError as error:
        raise Invalid.field(field, str(error)) from None


def _written(shares: Shares) -> dict[str, str]:
    return {name: write_percentage(getattr(shares, name)) for name in ("allowed", "approved")}
