from datetime import datetime
from typing import Annotated, Any

from ninja import Path, Router, Status
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.context import Customer
from interventions.policy import cautions, changes, files, history, store, trying
from interventions.policy.budgets.usage import BudgetOut
from interventions.policy.differences import RuleChange
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Action, Rule
from interventions.policy.terms import Terms
from interventions.policy.validation import parse_rules

router = Router(tags=["policy"])

Number = Annotated[int, Path(ge=1, lt=2**31)]


class Draft(Input):
    """Rules as a list with the keys of the TOML file, or as the text of that file."""

    rules: list[JsonObject] | None = None
    toml: str | None = None

    def read(self, *, checks_names: bool = True) -> list[Rule]:
        if (self.rules is None) == (self.toml is None):
            raise Invalid.field("rules", "Give either `rules` or `toml`.")
        rules = (
            parse_rules(self.rules) if self.rules is not None else files.read_rules(self.toml or "")
        )
        if checks_names:
            changes.check(rules, accepted=store.current().rules)
        return rules


class PolicyIn(Draft):
    note: str = Field("", max_length=2000)
    based_on: int | None = Field(None, description="409 unless this version is in force")


class CallIn(Input):
    agent: str
    tool: str | None = None
    question: str | None = None
    args: JsonObject = {}
    facts: JsonObject = {}
    metadata: JsonObject = {}
    customer: Customer | None = None
    records: JsonObject = Field({}, description="By argument: the record that it names")
    now: datetime | None = Field(None, description="The time of the call. UTC unless it says")
    outside: bool = Field(False, description="Sent from outside, though the agent is hosted")
    policy: Draft | None = Field(None, description="In place of the rules in force")


class PolicyOut(BaseModel):
    version: int
    rules: list[JsonObject]
    warnings: list[str]
    proposal: int | None = Field(None, description="With a 202: the change waits as this proposal")
    demoted: dict[str, str] = Field(description="Why each of these allow rules asks instead")


class ReinstatementIn(Input):
    rule: str


class VersionOut(BaseModel):
    version: int
    saved_at: datetime
    saved_by: str
    note: str


class VersionDetail(VersionOut):
    rules: list[JsonObject]
    changes: list[RuleChange]
    accepted_by: str | None = Field(description="If the change needed two people")


class WarningOut(BaseModel):
    code: str
    text: str


class TriedOut(BaseModel):
    then: Action
    rule: str | None
    reason: str
    terms: Terms | None
    answer: Any
    matched: list[str]
    failed: dict[str, str]
    checks: list[WarningOut] = Field(description="What the warn rules would tell a reviewer")
    budgets: list[BudgetOut]
    shadow: dict[str, Action] = Field(description="The shadow rules that match, with their `then`")
    spot_check: str | None = Field(description="The deciding rule's own share, like 5%")
    max_error: str | None
    second_opinion: bool = Field(description="It is allowed only if the second model agrees")


_CHANGED = {200: PolicyOut, 202: PolicyOut}


@router.get("policy", response=PolicyOut, summary="The rules in force")
def get_policy(request: ApiRequest) -> PolicyOut:
    _reader(request)
    return _in_force()


@router.put("policy", response=_CHANGED, summary="Replace the rules")
def put_policy(request: ApiRequest, body: PolicyIn) -> Status[PolicyOut]:
    person = _reader(request)
    require(person, Permission.ADMINISTER)
    saved = changes.save(body.read(), by=person, note=body.note, based_on=body.based_on)
    return _changed(saved.proposal)


@router.get("policy/versions", response=Page[VersionOut])
def list_policy_versions(request: ApiRequest, cursor: str | None = None) -> Page[VersionOut]:
    _reader(request)
    return paginate(PolicyVersion.objects.defer("rules"), cursor, _version, order=("-number",))


@router.get("policy/versions/{number}", response=VersionDetail)
def get_policy_version(request: ApiRequest, number: Number) -> VersionDetail:
    _reader(request)
    [entry] = history.entries([version := store.version(number)])
    accepted_by = entry.proposal.accepted_by if entry.proposal else None
    return VersionDetail(
        **dict(_version(version)),
        rules=version.rules,
        changes=entry.changes,
        accepted_by=accepted_by,
    )


@router.post("policy/versions/{number}/rollback", response=_CHANGED)
def roll_back_policy(
    request: ApiRequest, number: Annotated[int, Path(ge=0, lt=2**31)], based_on: int | None = None
) -> Status[PolicyOut]:
    """Version 0 has no rules. With `based_on`, the answer is 409 unless that one is in force."""
    return _changed(changes.roll_back(number, by=_reader(request), based_on=based_on).proposal)


@router.post("policy/reinstate", response=_CHANGED, summary="Let a demoted rule allow again")
def reinstate_rule(request: ApiRequest, body: ReinstatementIn) -> Status[PolicyOut]:
    proposal = changes.reinstate(body.rule, by=_reader(request))
    return _changed(proposal.pk if proposal else None)


@router.post("policy/try", response=TriedOut, summary="Judge a made-up call")
def try_call(request: ApiRequest, body: CallIn) -> TriedOut:
    _reader(request)
    call = dict(body)
    policy = store.drafted(draft.read()) if (draft := call.pop("policy")) else store.current()
    tried = trying.try_call(policy, trying.made_up_case(**call))
    live = [each for each in tried.findings if not each.rule.shadow]
    full = {each.rule for each in tried.budgets if not each.fits}
    shadows = [each.rule for each in tried.findings if each.rule.shadow and each.matches]
    deciding = next((each.rule.written() for each in live if each.rule.name == tried.rule), {})
    return TriedOut(
        then=tried.then,
        rule=tried.rule,
        reason=tried.reason,
        terms=tried.terms,
        answer=tried.answer,
        matched=[each.rule.name for each in live if each.matches],
        failed={each.rule.name: each.failure for each in tried.findings if each.failure},
        checks=[WarningOut(code=each.rule.name, text=each.warning) for each in tried.warnings],
        budgets=[each.out() for each in tried.budgets],
        shadow={rule.name: rule.then for rule in shadows if rule.name not in full},
        spot_check=deciding.get("spot_check"),
        max_error=deciding.get("max_error"),
        second_opinion=tried.needs_opinion,
    )


def _reader(request: ApiRequest) -> Person:
    require(request.auth, Permission.READ_SETTINGS)
    return request.auth


def _changed(proposal: int | None) -> Status[PolicyOut]:
    return Status(202 if proposal else 200, _in_force().model_copy(update={"proposal": proposal}))


def _in_force() -> PolicyOut:
    policy = store.current()
    warnings = cautions.about(policy.rules)
    rules = [rule.written() for rule in policy.rules]
    demoted = {name: each.reason for name, each in policy.demoted.items()}
    return PolicyOut(
        version=policy.version, rules=rules, warnings=list(map(str, warnings)), demoted=demoted
    )


def _version(row: PolicyVersion) -> VersionOut:
    return VersionOut(
        version=row.number, saved_at=row.saved_at, saved_by=row.saved_by, note=row.note
    )
