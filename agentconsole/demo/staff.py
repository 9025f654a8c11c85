"""The demo's accounts and teams. No account has a password: a printed link signs you in."""

from typing import NamedTuple

from django.core import signing
from django.urls import reverse

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.accounts.teams import changes
from agentconsole.core.problems import Forbidden


class Post(NamedTuple):
    role: Role
    does: str = ""
    skills: tuple[str, ...] = ()
    refund_limit: int = 0
    teams: tuple[str, ...] = ()


SHOP, BANK = "Shop", "Bank"
# The clinic has no team, so all staff see its work.
TEAMS = {SHOP: ("shop-support", "screen-inspection"), BANK: ("bank-reports", "credit-review")}
_BOTH = (SHOP, BANK)

_OPERATOR_SKILLS = ("billing", "credit", "inspection")
_ALL_SKILLS = (*_OPERATOR_SKILLS, "risk")

POSTS = {
    "operator": Post(
        Role.OPERATOR, "decides requests; refunds up to $500", _OPERATOR_SKILLS, 500, _BOTH
    ),
    "operator2": Post(
        Role.OPERATOR,
        "the shop's second approver; up to $2,000",
        ("billing", "inspection"),
        2_000,
        (SHOP,),
    ),
    "risk-officer": Post(
        Role.OPERATOR,
        "releases or blocks bank reports; does not see the shop",
        ("risk",),
        teams=(BANK,),
    ),
    "doctor": Post(Role.OPERATOR, "sees sensitive symptoms", ("doctor",)),
    "supervisor": Post(
        Role.SUPERVISOR, "runs the queue; does spot checks", _ALL_SKILLS, 5_000, _BOTH
    ),
    "admin": Post(Role.ADMIN, "policy, people, teams and the audit log", _ALL_SKILLS, 5_000),
    "auditor": Post(Role.AUDITOR, "reads everything, changes nothing"),
}
SIMULATED = {
    "simulated-reviewer-1": Post(Role.OPERATOR, "", _ALL_SKILLS, 5_000, _BOTH),
    "simulated-reviewer-2": Post(Role.OPERATOR, "", _ALL_SKILLS, 5_000, _BOTH),
    "simulated-doctor": Post(Role.OPERATOR, "", ("doctor",)),
}
CHECKER = "simulated-supervisor"
WEBSITE = "shop-website"


def hire() -> None:
    for name, agents in TEAMS.items():
        changes.add_team(name, agents, by=None)
    others = {CHECKER: Post(Role.SUPERVISOR, teams=_BOTH), WEBSITE: Post(Role.SERVICE)}
    for name, post in (POSTS | SIMULATED | others).items():
        attributes = {"refund_limit": post.refund_limit} if post.refund_limit else {}
        people.add_person(
            name, post.role, skills=post.skills, attributes=attributes, teams=post.teams, by="demo"
        )


def sign_in_path(name: str) -> str:
    return reverse("demo-sign-in", args=[_signer().sign(name)])


def holder_of(ticket: str) -> Person:
    try:
        return people.find_person(_signer().unsign(ticket))
    except signing.BadSignature:
        raise Forbidden("This link is from another run. Use one that the demo printed.") from None


def _signer() -> signing.Signer:
    return signing.Signer(salt="demo.sign-in", sep=".")
