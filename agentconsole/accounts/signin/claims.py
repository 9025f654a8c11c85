"""Reads a person's address and groups from the provider's claims."""

from typing import Any

from agentconsole.accounts.signin.provider import Provider
from agentconsole.runtime.jsontext import JsonObject


def email(claims: JsonObject) -> str:
    """Return the person's address. For someone with no mailbox, Entra ID has only a user name."""
    return str(claims.get("email") or claims.get("preferred_username") or "").strip().lower()


def is_email_verified(claims: JsonObject, provider: Provider) -> bool | None:
    """Return whether the address is the person's own, or None if nothing says so either way.

    Entra ID sends no `email_verified`. Its optional `xms_edov` says that the domain's owner has
    vouched for the address.
    """
    for name in ("email_verified", "xms_edov") if claims.get("email") else ():
        if claims.get(name) is not None:
            return str(claims[name]).lower() in ("true", "1")
    _, at, domain = email(claims).rpartition("@")
    return True if at and domain in provider.trusted_domains else None


def groups(claims: JsonObject, provider: Provider) -> list[str] | None:
    """Return the person's groups, or None if the provider left them out because they are too many.

    The claim's name may itself have dots, or be a path such as `realm_access.roles`.
    """
    name = provider.groups_claim
    found: Any = claims.get(name)
    if found is None:
        found = claims
        for step in name.split("."):
            found = found.get(step) if isinstance(found, dict) else None
    is_elsewhere = name in (claims.get("_claim_names") or ())
    if found is None and (is_elsewhere or (name == "groups" and claims.get("hasgroups"))):
        return None
    listed = found if isinstance(found, list) else [found]
    return [group for group in listed if isinstance(group, str)]
