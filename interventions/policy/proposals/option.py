"""The option that makes every change to the policy need two people.

One admin turns it on, at once. Turning it off is itself a proposal.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission, Role
from agentconsole.audit import chain
from agentconsole.core import clock
from agentconsole.core.problems import Conflict
from agentconsole.core.realtime import topics
from interventions.policy.models import TwoPeople
from interventions.policy.proposals.signals import option_changed


def on_since() -> datetime | None:
    return TwoPeople.objects.values_list("since", flat=True).first()


def is_on() -> bool:
    """Ask this under the audit chain's lock if a change depends on the answer."""
    return on_since() is not None


def admins() -> QuerySet[Person]:
    return Person.objects.filter(role=Role.ADMIN, user__is_active=True).order_by("user__username")


@transaction.atomic
def turn_on(*, by: Person | str) -> None:
    if isinstance(by, Person):
        require(by, Permission.ADMINISTER)
    chain.lock()
    if is_on():
        return
    if admins().count() < 2:
        raise Conflict("This needs two admins, or no change could be accepted. Add another first.")
    TwoPeople.objects.create(pk=1, since=clock.now())
    _announce("policy.two_people_on", "Changes to the policy need two people", by)


def turn_off(*, by: Person) -> None:
    """Carry out an accepted proposal, in its transaction."""
    if TwoPeople.objects.all().delete()[0]:
        _announce("policy.two_people_off", "One admin can change the policy", by)


def _announce(action: str, subject: str, by: Person | str) -> None:
    chain.record(action, by=by, subject=subject)
    topics.announce("policy")
    option_changed.send(TwoPeople, text=subject, by=by)
