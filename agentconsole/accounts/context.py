"""Gives every template `person`, and `may` with the names of their permissions."""

from typing import Any

from django.http import HttpRequest

from agentconsole.accounts.logins import signed_in
from agentconsole.accounts.roles import Permission


def person_and_permissions(request: HttpRequest) -> dict[str, Any]:
    person = signed_in(request)
    may = {each.name: bool(person and person.may(each)) for each in Permission}
    return {"person": person, "may": may}
