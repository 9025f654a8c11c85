"""What accepting a proposal would do now. The policy may have changed since it was made."""

from dataclasses import dataclass, field

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.merging import Clash, Clashed, Merge
from agentconsole.core.problems import Conflict, NotFound
from interventions.policy import changes, differences, store
from interventions.policy.differences import RuleChange
from interventions.policy.merging import merge_rules
from interventions.policy.mistakes import BadRules
from interventions.policy.models import Proposal
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Policy


@dataclass(frozen=True)
class Effect:
    in_force: Policy
    changes: list[RuleChange] = field(default_factory=list)
    rules: list[Rule] | None = None  # all the rules afterwards, if it can change them
    has_moved: bool = False  # other changes to the rules came after the proposal
    obstacle: str = ""  # why it cannot be accepted
    clashes: tuple[Clash, ...] = ()


def get_proposal(number: int, *, by: Person) -> Proposal:
    require(by, Permission.READ_SETTINGS)
    if found := Proposal.objects.filter(pk=number).first():
        return found
    raise NotFound(f"The policy has no proposal {number}.")


def proposed_rules(proposal: Proposal) -> list[Rule]:
    return [Rule.read(each) for each in proposal.rules]


def effect_of(proposal: Proposal) -> Effect:
    """For a closed proposal, or one that cannot be accepted, `changes` are those proposed."""
    in_force = store.current()
    if proposal.kind == Proposal.Kind.TURN_OFF:
        return Effect(in_force)
    if proposal.kind == Proposal.Kind.REINSTATE:
        return Effect(in_force, obstacle=_against_reinstating(proposal, in_force))
    base, proposed = store.rules_of(proposal.based_on), proposed_rules(proposal)
    as_proposed = differences.compare(base, proposed)
    if not proposal.is_open:
        return Effect(in_force, as_proposed)
    has_moved = bool(differences.compare(base, in_force.rules))
    try:
        rules = merge_rules(Merge(), base, proposed, in_force.rules)
        changes.check(rules, accepted=in_force.rules)
    except Clashed as clashed:
        labels = "; ".join(each.label for each in clashed.clashes)
        obstacle = f"It clashes with a later change: {labels}."
        return Effect(in_force, as_proposed, None, has_moved, obstacle, clashed.clashes)
    except BadRules as bad:
        return Effect(in_force, as_proposed, None, has_moved, f"It is not valid now. {bad.detail}")
    return Effect(in_force, differences.compare(in_force.rules, rules), rules, has_moved)


def rules_to_try(number: int, *, by: Person) -> list[Rule]:
    """Return the rules as they would be after accepting a proposal, for a trial on history."""
    effect = effect_of(get_proposal(number, by=by))
    if effect.rules is None:
        raise Conflict(effect.obstacle or "Only an open proposal that changes rules has a trial.")
    return effect.rules


def _against_reinstating(proposal: Proposal, in_force: Policy) -> str:
    [rule] = proposed_rules(proposal)
    if not proposal.is_open:
        return ""
    if rule not in in_force.rules:
        return f"The rule {rule.name} has been changed or removed since."
    demotion = in_force.demoted.get(rule.name)
    if demotion is None or demotion.at > proposal.created_at:
        return f"The rule {rule.name} has been reinstated since."
    return ""
