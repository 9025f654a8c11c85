from datetime import datetime
from functools import partial
from typing import Self

from ninja import Router, Status
from pydantic import AwareDatetime, BaseModel, Field

from agentconsole.accounts import invitations, people, tokens
from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.models import Person, Requirement, Token
from agentconsole.accounts.roles import Permission, Role
from agentconsole.accounts.signin import requirement, totp
from agentconsole.accounts.teams import names
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.runtime.jsontext import JsonObject

router = Router(tags=["accounts"])


class Profile(BaseModel):
    name: str
    role: str
    email: str
    skills: list[str]
    attributes: JsonObject
    capacity: int
    disabled: bool
    last_sign_in: datetime | None
    teams: list[str]
    agents: list[str] = Field(description="The only ones that a service may use. Empty for any.")
    warnings: list[str] = Field(description="One for each name that matches no agent.")

    @classmethod
    def of(cls, person: Person, viewer: Person) -> Self:
        """Describe a person, without the teams and agents that the viewer may not see."""
        agents = list(filter(viewer.visibility.includes_agent, person.agents or ()))
        return cls(
            name=person.name,
            role=person.role,
            email=person.user.email,
            skills=person.skills,
            attributes=person.attributes,
            capacity=person.capacity,
            disabled=not person.user.is_active,
            last_sign_in=person.user.last_login,
            teams=[team.name for team in person.teams.all() if viewer.sees_team(team)],
            agents=agents,
            warnings=list(names.unknown_agents(agents).values()) if viewer.sees_every_team else [],
        )


class NewPerson(Input):
    name: str
    role: Role
    email: str = ""
    skills: list[str] = []
    attributes: JsonObject = {}
    teams: list[str] = Field([], max_length=500)
    agents: list[str] = Field([], max_length=500)


class ProfileChange(Input):
    role: Role | None = None
    email: str | None = None
    skills: list[str] | None = None
    attributes: JsonObject | None = None
    capacity: int | None = None
    teams: list[str] | None = Field(None, max_length=500)
    agents: list[str] | None = Field(None, max_length=500)


class InvitationLink(BaseModel):
    link: str
    expires_at: datetime
    emailed: bool


class SignInRequirement(Input):
    requirement: Requirement


class ApiToken(BaseModel):
    id: int
    person: str
    label: str
    prefix: str
    status: str = Field(description="`active`, `expired` or `revoked`.")
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="To within five minutes.")

    @classmethod
    def of(cls, token: Token, /, **more: str) -> Self:
        copied = ("id", "label", "prefix", "status", "created_at", "expires_at", "last_used_at")
        fields = {name: getattr(token, name) for name in copied}
        return cls(person=token.person.name, **fields, **more)


class CreatedToken(ApiToken):
    token: str = Field(description="It is never shown again.")


class NewToken(Input):
    person: str
    label: str = ""
    expires_at: AwareDatetime | None = None


@router.get("me", response=Profile)
def me(request: ApiRequest) -> Profile:
    """Get the profile of this token's owner."""
    return Profile.of(request.auth, request.auth)


@router.get("people", response=Page[Profile])
def list_people(request: ApiRequest, cursor: str | None = None) -> Page[Profile]:
    describe = partial(Profile.of, viewer=request.auth)
    return paginate(people.list_people(by=request.auth), cursor, describe, order=("-id",))


@router.post("people", response={201: Profile})
def add_person(request: ApiRequest, body: NewPerson) -> Status[Profile]:
    return Status(201, Profile.of(people.add_person(**dict(body), by=request.auth), request.auth))


@router.get("people/{name}", response=Profile)
def get_person(request: ApiRequest, name: str) -> Profile:
    return Profile.of(people.get_person(name, by=request.auth), request.auth)


@router.patch("people/{name}", response=Profile)
def update_person(request: ApiRequest, name: str, body: ProfileChange) -> Profile:
    """Change the fields that are given. A supervisor may change `skills` and `capacity`."""
    return Profile.of(people.update_person(name, **dict(body), by=request.auth), request.auth)


@router.post("people/{name}/disable", response=Profile)
def disable_person(request: ApiRequest, name: str) -> Profile:
    """End their logins, sockets and tokens, and free their requests."""
    return Profile.of(people.disable_person(name, by=request.auth), request.auth)


@router.post("people/{name}/enable", response=Profile)
def enable_person(request: ApiRequest, name: str) -> Profile:
    return Profile.of(people.enable_person(name, by=request.auth), request.auth)


@router.post("people/{name}/invite", response={201: InvitationLink})
def invite_person(request: ApiRequest, name: str) -> Status[InvitationLink]:
    """Make the link with which they choose a password. It replaces any earlier one."""
    invited = invitations.invite(name, by=request.auth, request=request)
    return Status(201, InvitationLink(**vars(invited)))


@router.post("people/{name}/reset-totp", response=Profile)
def remove_authenticator(request: ApiRequest, name: str) -> Profile:
    return Profile.of(totp.remove_authenticator(name, by=request.auth), request.auth)


@router.get("sign-in", response=SignInRequirement)
def get_requirement(request: ApiRequest) -> SignInRequirement:
    return SignInRequirement(requirement=requirement.get_requirement(by=request.auth))


@router.put("sign-in", response=SignInRequirement)
def set_requirement(request: ApiRequest, body: SignInRequirement) -> SignInRequirement:
    requirement.set_requirement(body.requirement, by=request.auth)
    return body


@router.get("tokens", response=Page[ApiToken])
def list_tokens(request: ApiRequest, cursor: str | None = None) -> Page[ApiToken]:
    return paginate(tokens.list_tokens(by=request.auth), cursor, ApiToken.of, order=("-id",))


@router.post("tokens", response={201: CreatedToken})
def create_token(request: ApiRequest, body: NewToken) -> Status[CreatedToken]:
    require(request.auth, Permission.ADMINISTER)  # first, since a 404 reveals who exists
    owner = people.find_person(body.person)
    secret = tokens.create_token(
        owner, label=body.label, expires_at=body.expires_at, by=request.auth
    )
    token = owner.tokens.get(hash=tokens.hash_secret(secret))
    return Status(201, CreatedToken.of(token, token=secret))


@router.post("tokens/{int:token_id}/revoke", response=ApiToken)
def revoke_token(request: ApiRequest, token_id: int) -> ApiToken:
    return ApiToken.of(tokens.revoke_token(token_id, by=request.auth))
