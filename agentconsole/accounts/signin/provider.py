"""The OpenID Connect provider, as the environment describes it. Settings import this."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from agentconsole.config import CommaSeparated, Variables
from agentconsole.sdk.errors import SetupError

_PREFIX = "AGENTCONSOLE_OIDC_"
_ROLES_BY_RANK = ("admin", "supervisor", "operator", "auditor")
_PART_OF_A_DN = re.compile(r"\s*(cn|ou|dc|o|c|l|st|uid)=[^=]*", re.IGNORECASE)


class Provider(Variables):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    issuer: str = Field("", pattern=r"^(https?://\S+)?$")
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    name: str = "single sign-on"
    scopes: str = "openid profile email"
    groups_claim: str = "groups"
    roles: Annotated[dict[str, str], NoDecode] = {}
    teams: Annotated[list[tuple[str, str]], NoDecode] = []  # a group may give several
    trusted_domains: CommaSeparated = []

    @field_validator("roles", mode="before")
    @classmethod
    def _read_roles(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        roles = {}
        for group, role in _pairs(written):
            if not group or role.lower() not in _ROLES_BY_RANK:
                pair, choices = f"{group}={role}".removeprefix("="), ", ".join(_ROLES_BY_RANK)
                raise ValueError(f"write “{pair}” as GROUP=ROLE, with one of {choices}")
            roles[group] = role.lower()
        return roles

    @field_validator("teams", mode="before")
    @classmethod
    def _read_teams(cls, written: Any) -> Any:
        pairs = list(_pairs(written)) if isinstance(written, str) else written
        for group, team in pairs:
            if not (group and team):
                raise ValueError(f"write “{group or team}” as GROUP=TEAM")
        return pairs

    @field_validator("trusted_domains")
    @classmethod
    def _bare_domains(cls, domains: list[str]) -> list[str]:
        return [each.lower().removeprefix("@") for each in domains]

    def role_for(self, groups: Collection[str]) -> str | None:
        granted = {self.roles.get(group) for group in groups}
        return next((role for role in _ROLES_BY_RANK if role in granted), None)

    def teams_for(self, groups: Collection[str]) -> set[str]:
        return {team for group, team in self.teams if group in groups}


def read_provider() -> Provider | None:
    provider = Provider.read()
    if bool(provider.issuer) != bool(provider.client_id):
        raise SetupError(f"Single sign-on needs both {_PREFIX}ISSUER and {_PREFIX}CLIENT_ID.")
    return provider if provider.issuer else None


def _pairs(written: str) -> Iterator[tuple[str, str]]:
    """Read `GROUP=VALUE,...` or a JSON object.

    A comma belongs to the group's name until a value has been given, as in `Support, EMEA=operator`
    and `CN=Support,DC=example=operator`.
    """
    if re.match(r'\s*\{\s*"', written):
        for group, values in json.loads(written).items():
            listed = values if isinstance(values, list) else [values]
            yield from ((group, str(each)) for each in listed)
        return
    pieces: list[str] = []
    for piece in filter(str.strip, written.split(",")):
        pieces.append(piece)
        is_role = piece.rpartition("=")[2].strip().lower() in _ROLES_BY_RANK
        if "=" in piece and (is_role or not _PART_OF_A_DN.fullmatch(piece)):
            group, _, value = ",".join(pieces).rpartition("=")
            yield group.strip(), value.strip()
            pieces = []
    if pieces:
        yield "", ",".join(pieces).strip()
