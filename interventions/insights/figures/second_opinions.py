"""The record of second opinions, against people's decisions and against spot checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args
from uuid import UUID

from django.db.models import Exists, F, OuterRef

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from interventions.insights.figures.error_rates import checks_in
from interventions.insights.scope import DECIDED, OUTCOMES, Scope
from interventions.models import Kind
from interventions.quality import models as quality
from interventions.quality.second_opinion.models import OBJECTIONS, Opinion, Verdict, digest_of

Against = Literal["decisions", "spot_checks"]
Result = Literal["caught", "missed", "unsure_of_wrong", "false_alarms", "agreed", "unsure_of_right"]


@dataclass(frozen=True)
class OpinionRecord:
    """What one agent's second opinion said about calls that people found wrong, or right."""

    agent: str
    against: Against
    wrong: int
    caught: int  # it objected
    missed: int  # it approved
    unsure_of_wrong: int
    right: int
    false_alarms: int  # it objected
    agreed: int  # it approved
    unsure_of_right: int
    failed: int  # of the unsure ones, those for which it gave no usable answer
    calls: str  # the query string of the page that lists them


class Comparison(NamedTuple):
    opinion: int
    judged_in: UUID  # the request or the spot check
    agent: str
    result: Result
    has_failed: bool

    @property
    def was_right(self) -> bool:
        return self.result in ("false_alarms", "agreed", "unsure_of_right")


def records(scope: Scope, *, by: Person) -> list[OpinionRecord]:
    grouped: dict[tuple[str, Against], list[Comparison]] = defaultdict(list)
    for against in get_args(Against):
        for each in comparisons(scope, against, by=by):
            grouped[each.agent, against].append(each)
    return [_record(*key, own, scope) for key, own in sorted(grouped.items())]


def comparisons(scope: Scope, against: Against, *, by: Person) -> list[Comparison]:
    """Pair opinions with what people found, the newest first."""
    require(by, Permission.READ_INSIGHTS)
    compare = _with_decisions if against == "decisions" else _with_spot_checks
    return sorted(compare(scope, by), reverse=True)


def _with_decisions(scope: Scope, by: Person) -> Iterator[Comparison]:
    """Compare the opinion on the proposed call, which was wrong if it was changed or rejected.

    A request on which the customer wrote is left out, since they may have changed their mind.
    """
    decided = scope.requests(by).filter(
        DECIDED, kind=Kind.APPROVAL, last_message__lte=F("read_through")
    )
    earlier = Opinion.objects.filter(interrupt=OuterRef("interrupt"), id__lt=OuterRef("id"))
    first = Opinion.objects.disclosable().filter(~Exists(earlier), interrupt__in=decided)
    rows = first.annotate(
        was_right=Exists(decided.filter(OUTCOMES["approved"], id=OuterRef("interrupt")))
    ).values_list("id", "interrupt", "interrupt__agent", "verdict", "has_failed", "was_right")
    for opinion, request, agent, verdict, has_failed, was_right in rows.iterator():
        yield Comparison(opinion, request, agent, _result(verdict, was_right), has_failed)


def _with_spot_checks(scope: Scope, by: Person) -> Iterator[Comparison]:
    """Compare the opinion on the arguments that ran, which a person may have changed."""
    checks = checks_in(scope, by).checked()
    opinions = Opinion.objects.disclosable().filter(session__in=checks.values("call__session"))
    columns = ("session", "call_id", "digest", "id", "verdict", "has_failed")
    said = {row[:3]: row[3:] for row in opinions.values_list(*columns)}
    for check in checks.select_related("call").iterator() if said else ():
        call = check.call
        if found := said.get((call.session_id, call.call_id, digest_of(call.tool, call.args))):
            opinion, verdict, has_failed = found
            result = _result(verdict, check.verdict == quality.Verdict.RIGHT)
            yield Comparison(opinion, check.id, call.agent, result, has_failed)


def _result(verdict: str, was_right: bool) -> Result:
    if verdict in OBJECTIONS:
        return "false_alarms" if was_right else "caught"
    if verdict == Verdict.APPROVE:
        return "agreed" if was_right else "missed"
    return "unsure_of_right" if was_right else "unsure_of_wrong"


def _record(agent: str, against: Against, own: list[Comparison], scope: Scope) -> OpinionRecord:
    counts = Counter(each.result for each in own)
    wrong = sum(not each.was_right for each in own)
    return OpinionRecord(
        agent=agent,
        against=against,
        wrong=wrong,
        right=len(own) - wrong,
        failed=sum(each.has_failed for each in own),
        calls=scope.link(agent=agent, against=against),
        **{result: counts[result] for result in get_args(Result)},
    )
