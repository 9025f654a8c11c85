"""The demo's accounts. None has a password: a printed link signs you in."""

from typing import NamedTuple

from django.core import signing
from django.urls import reverse

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.core.problems import Forbidden


class Post(NamedTuple):
    role: Role
    does: str = ""
    skills: tuple[str, ...] = ()
    refund_limit: int = 0


_OPERATOR_SKILLS = ("billing", "credit", "inspection")

POSTS = {
    "operator": Post(Role.OPERATOR, "decides requests; refunds up to $500", _OPERATOR_SKILLS, 500),
    "operator2": Post(Role.OPERATOR, "the second approver; up to $2,000", _OPERATOR_SKILLS, 2_000),
    "risk-officer": Post(Role.OPERATOR, "releases or blocks bank reports", ("risk",)),
    "doctor": Post(Role.OPERATOR, "sees sensitive symptoms", ("doctor",)),
    "supervisor": Post(
        Role.SUPERVISOR, "runs the queue; does spot checks", (*_OPERATOR_SKILLS, "risk"), 5_000
    ),
    "admin": Post(
        Role.ADMIN, "policy, people and the audit log", (*_OPERATOR_SKILLS, "risk"), 5_000
    ),
    "auditor": Post(Role.AUDITOR, "reads everything, changes nothing"),
}
SIMULATED = {
    "simulated-reviewer-1": Post(Role.OPERATOR, "", (*_OPERATOR_SKILLS, "risk"), 5_000),
    "simulated-reviewer-2": Post(Role.OPERATOR, "", (*_OPERATOR_SKILLS, "risk"), 5_000),
    "simulated-doctor": Post(Role.OPERATOR, "", ("doctor",)),
}
CHECKER = "simulated-supervisor"
WEBSITE = "shop-website"


def hire() -> None:
    others = {CHECKER: Post(Role.SUPERVISOR), WEBSITE: Post(Role.SERVICE)}
    for name, post in (POSTS | SIMULATED | others).items():
        attributes = {"refund_limit": post.refund_limit} if post.refund_limit else {}
        people.add_person(name, post.role, skills=post.skills, attributes=attributes, by="demo")


def sign_in_path(name: str) -> str:
    return reverse("demo-sign-in", args=[_signer().sign(name)])


def holder_of(ticket: str) -> Person:
    try:
        return people.find_person(_signer().unsign(ticket))
    except signing.BadSignature:
        raise Forbidden("This link is from another run. Use one that the demo printed.") from None


def _signer() -> signing.Signer:
    return signing.Signer(salt="demo.sign-in", sep=".")
