"""The OpenID Connect provider, as the environment describes it. Settings import this."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from agentconsole.config import Variables
from agentconsole.sdk.errors import SetupError

_PREFIX = "AGENTCONSOLE_OIDC_"
_ROLES_BY_RANK = ("admin", "supervisor", "operator", "auditor")


class Provider(Variables):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    issuer: str = Field("", pattern=r"^(https?://\S+)?$")
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    name: str = "single sign-on"
    scopes: str = "openid profile email"
    groups_claim: str = "groups"
    roles: Annotated[dict[str, str], NoDecode] = {}

    @field_validator("roles", mode="before")
    @classmethod
    def _read_pairs(cls, pairs: str | dict[str, str]) -> dict[str, str]:
        if not isinstance(pairs, str):
            return pairs
        roles = {}
        for pair in filter(str.strip, pairs.split(",")):
            group, _, role = (part.strip() for part in pair.rpartition("="))
            if not group or role.lower() not in _ROLES_BY_RANK:
                choices = ", ".join(_ROLES_BY_RANK)
                raise ValueError(f"write “{pair.strip()}” as GROUP=ROLE, with one of {choices}")
            roles[group] = role.lower()
        return roles

    def role_for(self, groups: Collection[str]) -> str | None:
        granted = {self.roles.get(group) for group in groups}
        return next((role for role in _ROLES_BY_RANK if role in granted), None)


def read_provider() -> Provider | None:
    provider = Provider.read()
    if bool(provider.issuer) != bool(provider.client_id):
        raise SetupError(f"Single sign-on needs both {_PREFIX}ISSUER and {_PREFIX}CLIENT_ID.")
    return provider if provider.issuer else None
