"""Applies what second opinions really said, in a trial of a rule that requires their agreement."""

from collections.abc import Sequence
from dataclasses import replace

from agentconsole.accounts.visibility import Visibility
from interventions.controls.agreement import NotAgreed
from interventions.insights.learning.past_calls import PastCall
from interventions.insights.scope import Scope
from interventions.policy import second_opinions
from interventions.policy.verdicts import Allow, Ask, Policy, Verdict
from interventions.quality.second_opinion.holding import standing_of
from interventions.quality.second_opinion.models import Opinion
from sessions.models import visible_sessions


class PastOpinions:
    """The first opinion on each call, which is about the arguments that the agent proposed."""

    def __init__(self, scope: Scope, policies: Sequence[Policy], visibility: Visibility) -> None:
        shown = Opinion.objects.objections().exclude(interrupt=None)
        rows = (Opinion.objects.disclosable() | shown).filter(
            visible_sessions(visibility, "session__"), asked_at__gte=scope.span[0]
        )
        is_needed = any(rule.second_opinion for each in policies for rule in each.deciding)
        rows = rows.defer("call", "quotes", "change", "usage") if is_needed else rows.none()
        self._standings = {
            (each.session_id, each.call_id): standing_of(each) for each in rows.order_by("-id")
        }

    def why_not(self, call: PastCall) -> str:
        """Return why a call is known to lack agreement, or nothing."""
        if second_opinions.agent_with_opinion(call.case.agent) is None:
            return second_opinions.no_model(call.case.agent)
        standing = self._standings.get((call.session.id, call.call_id))
        return standing.why if isinstance(standing, NotAgreed) else ""

    def applied_to(self, verdict: Verdict, call: PastCall) -> Verdict:
        """Return the verdict after the opinion. It still needs one only if none is known."""
        if not (isinstance(verdict, Allow) and verdict.rule and verdict.needs_opinion):
            return verdict
        if why := self.why_not(call):
            return Ask(second_opinions.terms_without_agreement(verdict.rule, why))
        is_known = (call.session.id, call.call_id) in self._standings
        return replace(verdict, needs_opinion=not is_known)
