"""Opens the request about a write whose outcome is not known."""

from interventions.models import Kind
from interventions.policy.terms import Terms
from interventions.requests import opening, outcomes
from sessions.log.append import Log
from sessions.ports import Asked, Proposal

_WARNING = "The attempt may have taken effect, or may still be running. Check before you decide."


def open_unknown_outcome_request(
    log: Log, proposal: Proposal, cause: str, also: Terms | None = None
) -> Asked:
    """Open a request that asks a person to settle an unknown outcome.

    Running the call again needs the same authority as the first time. The request has no deadline,
    since only a person may decide it.
    """
    around = outcomes.approvals_around(log, proposal)
    approvals = around + outcomes.approvals_of(log, proposal.call_id)
    asked = [each.terms for each in approvals] + ([also] if also else [])
    terms = Terms(
        code="unknown_outcome",
        reason=f"{cause.rstrip('. ')}. {_WARNING}",
        priority="critical" if any(each.priority == "critical" for each in asked) else "high",
        rules=tuple(dict.fromkeys(rule for each in asked for rule in each.rules)),
        skills=tuple(dict.fromkeys(skill for each in asked for skill in each.skills)),
        approvals=max((each.approvals for each in asked), default=1),
        approvers=tuple(dict.fromkeys(source for each in asked for source in each.approvers)),
        comment_required=any(each.comment_required for each in asked),
        not_starter=any(each.not_starter for each in asked),
        no_batch=True,
    )
    about = opening.about_call(proposal)
    if approvals and not proposal.facts:  # the `approver` conditions may need them
        about |= {"facts": approvals[-1].facts, "schema": proposal.schema or approvals[-1].schema}
    if around:  # a step has no arguments of its own
        call = around[-1]
        about |= {"args": call.args, "proposed_args": call.args, "secret": call.secret}
    return opening.open_request(log, Kind.UNKNOWN_OUTCOME, terms, **about)
