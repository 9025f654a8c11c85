"""Accepts, declines and withdraws proposals, under the audit chain's lock."""

from django.db import transaction

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.problems import Conflict, Forbidden, Invalid
from interventions.policy import changes, store
from interventions.policy.models import Proposal
from interventions.policy.proposals import effects, opening, option, signers
from interventions.policy.proposals.effects import Effect


def accept(number: int, *, by: Person, based_on: int | None = None, comment: str = "") -> Proposal:
    """Put a proposal in force, or be the first of two admins for one that has no signer.

    `based_on` is the version against which the person read it. It may be left out as long as the
    rules are those that the proposal was made against.
    """
    require(by, Permission.ADMINISTER)
    # Checking many rules is slow, and every decision waits for the lock.
    effect = effects.effect_of(effects.get_proposal(number, by=by))
    with transaction.atomic():
        proposal = _locked(number, by)
        if _is_repeat(proposal, Proposal.Status.ACCEPTED, by):
            return proposal
        if objection := signers.objection(proposal, by):
            raise Forbidden(objection)
        _require_as_read(effect, based_on)
        if not signers.is_signed(proposal):
            proposal.signer, proposal.names = by, sorted(signers.names_behind(by))
            proposal.save()
            opening.announce("policy.proposal_signed", proposal, by, comment=comment.strip())
            return proposal
        _carry_out(proposal, effect, by)
        return _close(proposal, Proposal.Status.ACCEPTED, by, comment)


@transaction.atomic
def decline(number: int, *, by: Person, comment: str) -> Proposal:
    proposal = _locked(number, by)
    if _is_repeat(proposal, Proposal.Status.DECLINED, by):
        return proposal
    if proposal.author == by.name:
        raise Forbidden("This is your own proposal. Withdraw it instead.")
    if not comment.strip():
        raise Invalid.field("comment", "Say why, so that its author knows what to change.")
    return _close(proposal, Proposal.Status.DECLINED, by, comment)


@transaction.atomic
def withdraw(number: int, *, by: Person, comment: str = "") -> Proposal:
    proposal = _locked(number, by)
    if _is_repeat(proposal, Proposal.Status.WITHDRAWN, by):
        return proposal
    if proposal.author != by.name:
        raise Forbidden(f"Only its author, {proposal.author}, can withdraw it. Decline it instead.")
    return _close(proposal, Proposal.Status.WITHDRAWN, by, comment)


@transaction.atomic
def replace(number: int, successor: int | None, *, by: Person) -> None:
    """Withdraw a proposal that its own author has revised. Any other is left as it is."""
    proposal = _locked(number, by)
    if proposal.is_open and proposal.author == by.name and successor != number:
        comment = f"Revised as proposal {successor}." if successor else "Revised."
        _close(proposal, Proposal.Status.WITHDRAWN, by, comment)


def _locked(number: int, by: Person) -> Proposal:
    require(by, Permission.ADMINISTER)
    chain.lock()
    return effects.get_proposal(number, by=by)


def _is_repeat(proposal: Proposal, status: str, by: Person) -> bool:
    """Return True if this person has just done the same. Raise if anything else closed it."""
    if proposal.is_open:
        return False
    if (proposal.status, proposal.closed_by) == (status, by.name):
        return True
    raise Conflict(f"Proposal {proposal.pk} was {proposal.status} by {proposal.closed_by}.")


def _require_as_read(effect: Effect, based_on: int | None) -> None:
    if effect.obstacle:
        raise Conflict(f"{effect.obstacle} It must be proposed again.")
    version = store.current().version
    was_read = not effect.has_moved if based_on is None else based_on == version
    if not was_read or effect.in_force.version != version:
        raise Conflict(
            f"The policy has changed, and version {version} is now in force. "
            "Read what the proposal does to that version, and accept it based on that.",
            based_on=version,
        )


def _carry_out(proposal: Proposal, effect: Effect, by: Person) -> None:
    if proposal.kind == Proposal.Kind.TURN_OFF:
        option.turn_off(by=by)
    elif proposal.kind == Proposal.Kind.REINSTATE:
        changes.end_demotion(effect.in_force, effects.proposed_rules(proposal)[0], by)
    elif effect.rules is not None and effect.changes:
        changes.put_in_force(effect.in_force, effect.rules, by, proposal.note, proposal)
    if (version := store.current().version) != effect.in_force.version:
        proposal.version = version


def _close(proposal: Proposal, status: str, by: Person, comment: str) -> Proposal:
    proposal.status, proposal.comment = status, comment.strip()
    proposal.closed_by, proposal.closed_at = by.name, clock.now()
    proposal.save()
    details = {"comment": proposal.comment, "policy_version": proposal.version}
    details["signed_by"] = proposal.signer.name if proposal.signer else None
    opening.announce(f"policy.proposal_{status}", proposal, by, **details)
    return proposal
