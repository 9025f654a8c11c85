"""Adds, changes and disables people. A `by` of None means the command line."""

from collections.abc import Collection, Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, QuerySet

from agentconsole.accounts import credentials, issued_access, logins, profiles
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Invitation, Person
from agentconsole.accounts.roles import Permission, Role
from agentconsole.accounts.signals import person_changed, person_disabled
from agentconsole.accounts.teams import membership
from agentconsole.accounts.teams.lookup import colleagues
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.core import clock
from agentconsole.core.display.spelling import closest, nearest
from agentconsole.core.fields import storable
from agentconsole.core.problems import Conflict, Invalid, NotFound
from agentconsole.runtime.jsontext import JsonObject


def list_people(*, by: Person) -> QuerySet[Person]:
    """Return all people, annotated with `has_totp`, `has_sso` and `is_invited`."""
    require(by, Permission.READ_SETTINGS)
    invitations = Invitation.objects.filter(person=OuterRef("pk"), expires_at__gt=clock.now())
    return Person.objects.prefetch_related("teams").annotate(
        has_totp=Exists(logins.people_with_totp().filter(pk=OuterRef("pk"))),
        has_sso=Exists(logins.people_with_sso().filter(pk=OuterRef("pk"))),
        is_invited=Exists(invitations),
    )


def get_person(name: str, *, by: Person) -> Person:
    return find_person(name, among=list_people(by=by))


def find_person(name: str, among: QuerySet[Person] | None = None) -> Person:
    name = storable(name).strip()
    people = Person.objects.all() if among is None else among
    person = people.filter(user__username__iexact=name).first()
    if person is None:
        # Without `among`, the caller may be someone who is not to learn everybody's name.
        close = (
            None if among is None else closest(name, among.values_list("user__username", flat=True))
        )
        hint = f" Did you mean {close!r}?" if close else ""
        raise NotFound(f"Nobody is called “{name}”.{hint}")
    return person


def nearest_name(name: str) -> str:
    return nearest(name, Person.objects.values_list("user__username", flat=True), "people")


def add_person(
    name: str,
    role: str,
    *,
    password: str | None = None,
    email: str = "",
    skills: Iterable[str] = (),
    attributes: JsonObject | None = None,
    teams: Collection[str] = (),
    agents: Collection[str] = (),
    by: Person | str | None = None,
) -> Person:
    if isinstance(by, Person):
        require(by, Permission.ADMINISTER)
    user = User(username=profiles.clean_name(name), email=_free_email(email))
    person = Person(
        role=profiles.clean_role(role),
        skills=profiles.clean_skills(skills),
        attributes=profiles.clean_attributes(attributes or {}),
    )
    if password is not None and person.role == Role.SERVICE:
        raise Invalid.field("password", "A service has no password. Give it a token.")
    membership.bind_to_agents(person, agents)
    user.set_password(password)
    taken = Invalid.field("name", f"Someone is already called “{user.username}”.")
    with transaction.atomic():
        if User.objects.filter(username__iexact=user.username).exists():
            raise taken
        try:
            user.save()
        except IntegrityError:
            raise taken from None
        person.user = user
        person.save()
        membership.set_teams(person, teams)
        issued_access.record(person, f"{person.name} was added as an admin", by=by)
        details = {"summary": f"As {person.role}", "profile": _profile(person)}
        record("person.added", by=by or COMMAND_LINE, subject=person.name, details=details)
    return person


@transaction.atomic
def update_person(
    name: str,
    *,
    by: Person | str | None,
    role: str | None = None,
    email: str | None = None,
    skills: Iterable[str] | None = None,
    attributes: JsonObject | None = None,
    capacity: int | None = None,
    teams: Collection[str] | None = None,
    agents: Collection[str] | None = None,
) -> Person:
    """Change what is given. A supervisor may change only a colleague's skills and capacity."""
    if isinstance(by, Person):
        only_supervised = all(each is None for each in (role, email, attributes, teams, agents))
        require(by, Permission.SUPERVISE if only_supervised else Permission.ADMINISTER)
        find_person(name, among=colleagues(by))
    person = lock_person(name)
    before = _profile(person)
    if role is not None:
        _change_role(person, profiles.clean_role(role))
    if email is not None:
        person.user.email = _free_email(email, owner=person.user)
    if skills is not None:
        person.skills = profiles.clean_skills(skills)
    if attributes is not None:
        person.attributes = profiles.clean_attributes(attributes)
    if capacity is not None:
        person.capacity = profiles.clean_capacity(capacity)
    if agents is not None:
        membership.bind_to_agents(person, agents)
    person.save()
    person.user.save(update_fields=["email"])
    if teams is not None:
        membership.set_teams(person, teams)
    after = _profile(person)
    if changed := [key for key in after if after[key] != before[key]]:
        if "role" in changed:
            issued_access.record(person, f"{person.name} was made an admin", by=by)
        elif "email" in changed:  # a password can be reset through it
            issued_access.record(person, f"The admin {person.name} has a new email address", by=by)
        person_changed.send(Person, person=person, by=by)
        credentials.announce_change()
        details = {"summary": f"Changed {', '.join(changed)}", "before": before, "after": after}
        record("person.changed", by=by or COMMAND_LINE, subject=person.name, details=details)
    return person


@transaction.atomic
def disable_person(name: str, *, by: Person | None) -> Person:
    """End their logins, sockets, tokens and invitation for good, and free their requests."""
    if by:
        require(by, Permission.ADMINISTER)
    person = lock_person(name)
    if person.user.is_active:
        _keep_an_admin(person)
        person.user.is_active = False
        person.user.save(update_fields=["is_active"])
        logins.end_logins(Person.objects.filter(pk=person.pk))
        revoked = person.tokens.filter(revoked_at=None).update(revoked_at=clock.now())
        Invitation.objects.filter(person=person).delete()
        person_disabled.send(Person, person=person, by=by)
        details = {"tokens_revoked": revoked}
        record("person.disabled", by=by or COMMAND_LINE, subject=person.name, details=details)
    return person


@transaction.atomic
def enable_person(name: str, *, by: Person | None) -> Person:
    if by:
        require(by, Permission.ADMINISTER)
    person = lock_person(name)
    if not person.user.is_active:
        person.user.is_active = True
        person.user.save(update_fields=["is_active"])
        person_changed.send(Person, person=person, by=by)
        issued_access.record(person, f"The admin {person.name} was enabled", by=by)
        record("person.enabled", by=by or COMMAND_LINE, subject=person.name)
    return person


def lock_person(name: str) -> Person:
    """Lock a person's row, and the admins' too, so that two cannot remove each other at once."""
    pk = find_person(name).pk
    rows = Person.objects.filter(role=Role.ADMIN) | Person.objects.filter(pk=pk)
    list(rows.select_for_update(of=["self"], no_key=True).order_by("pk"))
    return Person.objects.get(pk=pk)


def _change_role(person: Person, role: str) -> None:
    if role == person.role:
        return
    if Role.SERVICE in (role, person.role):
        raise Invalid.field("role", "A program cannot become a person, nor a person a program.")
    _keep_an_admin(person)
    person.role = role


def _keep_an_admin(leaving: Person) -> None:
    admins = Person.objects.filter(role=Role.ADMIN, user__is_active=True)
    if list(admins.values_list("pk", flat=True)[:2]) == [leaving.pk]:
        raise Conflict(f"{leaving.name} is the last admin. Make someone else an admin first.")


def _free_email(email: str, owner: User | None = None) -> str:
    email = profiles.clean_email(email)
    others = User.objects.exclude(pk=owner.pk) if owner else User.objects.all()
    if email and others.filter(email=email).exists():
        raise Invalid.field("email", "Someone else has this address.")
    return email


def _profile(person: Person) -> dict[str, Any]:
    return {
        "role": person.role,
        "email": person.user.email,
        "skills": person.skills,
        "attributes": person.attributes,
        "capacity": person.capacity,
        "teams": [team.name for team in person.teams.all()],
        "agents": person.agents or [],
    }
