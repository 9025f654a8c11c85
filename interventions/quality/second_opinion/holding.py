"""Holds a call for its second opinion, where an allow rule requires that to agree.

The wait is a row with a time limit, so it ends even if the job that should answer never runs.
"""

from agentconsole.core import clock, jobs
from interventions.controls.agreement import Agreed, NotAgreed
from interventions.policy import second_opinions
from interventions.quality.second_opinion import job
from interventions.quality.second_opinion.models import Opinion, Verdict, digest_of
from sessions.log.append import Log
from sessions.models import Session
from sessions.ports import Held, Proposal

_WAITING = "A rule allows this call only if a second opinion agrees, and that is being asked."
_LONGEST_WAIT = 2 * job.SECOND_OPINION.lease  # enough for a second attempt, if a worker dies


class Opinions:
    def consult(self, log: Log, proposal: Proposal) -> Agreed | NotAgreed | Held:
        of_the_call = Opinion.objects.filter(session=log.session, call_id=proposal.call_id)
        if opinion := of_the_call.filter(digest=digest_of(proposal.tool, proposal.args)).first():
            return self.hold(log, proposal.call_id) or standing_of(opinion)
        if second_opinions.agent_with_opinion(log.session.agent) is None:
            return NotAgreed(second_opinions.no_model(log.session.agent))
        if of_the_call.exists():  # a default that is new each time would have it asked for ever
            return NotAgreed("The arguments have changed since it was asked.")
        until = clock.now() + _LONGEST_WAIT
        job.enqueue(log, proposal, wait_until=until)
        return Held(_WAITING, until)

    def hold(self, log: Log, call_id: str) -> Held | None:
        awaited = Opinion.objects.awaited().filter(session=log.session, call_id=call_id)
        until = awaited.values_list("wait_until", flat=True).first()
        return Held(_WAITING, until) if until else None


def standing_of(opinion: Opinion) -> Agreed | NotAgreed:
    if opinion.verdict == Verdict.APPROVE:
        return Agreed(opinion.model, opinion.reason)
    if opinion.is_objection:
        return NotAgreed("It objects.")
    if opinion.has_failed:
        return NotAgreed(opinion.reason)
    return NotAgreed("It is unsure." if opinion.verdict else "It did not answer in time.")


def is_waiting(session: Session) -> bool:
    """Return True from when a session is held for an opinion until its runner has the answer."""
    return session.held_for == _WAITING


def answer_here(sessions: list[Session]) -> bool:
    """Get the opinions that these sessions wait for, in a process that runs no other jobs.

    Return True if any was awaited. Another process may be getting it.
    """
    agents = {each.agent for each in sessions if is_waiting(each)}
    for agent in agents:
        jobs.run_lane(job.SECOND_OPINION, job.lane_of(agent, is_held=True))
    return bool(agents)
