"""Checks and tidies what is typed about a person."""

import re
from collections.abc import Iterable

from django.contrib.auth import password_validation
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from agentconsole.accounts.roles import Role
from agentconsole.audit.chain import SYSTEM
from agentconsole.core.fields import storable
from agentconsole.core.problems import Invalid
from agentconsole.runtime.jsontext import JsonObject

_NAME = re.compile(r"\w[\w.@+-]{0,149}")
_ATTRIBUTE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BUILT_IN_ATTRIBUTES = ("name", "role", "skills")
_MAX_CAPACITY = 1000


def clean_name(name: str) -> str:
    name = User.normalize_username(name.strip())
    if not _NAME.fullmatch(name):
        raise Invalid.field("name", "Use up to 150 letters, digits and . @ + - _, with no spaces.")
    if name.lower() == SYSTEM:
        raise Invalid.field("name", f"The audit log calls the console itself “{SYSTEM}”.")
    return name


def clean_role(role: str) -> str:
    if (role := role.strip().lower()) not in Role.values:
        raise Invalid.field("role", f"Choose one of {', '.join(Role.values)}.")
    return role


def clean_email(email: str) -> str:
    try:
        if email := email.strip().lower():
            validate_email(email)
    except ValidationError:
        raise Invalid.field("email", "This is not an email address.") from None
    if len(email) > 254:
        raise Invalid.field("email", "An email address has at most 254 characters.")
    return email


def clean_skills(skills: Iterable[str]) -> list[str]:
    return sorted({storable(skill).strip() for skill in skills} - {""})


def clean_attributes(attributes: JsonObject) -> JsonObject:
    """Check that each attribute's name can be written in a rule as `person.NAME`."""
    for name in attributes:
        if not _ATTRIBUTE.fullmatch(name):
            message = f"“{name}” cannot be used in a rule. Write it like refund_limit."
            raise Invalid.field("attributes", message)
        if name in _BUILT_IN_ATTRIBUTES:
            raise Invalid.field("attributes", f"Everyone has “{name}” already. Use another name.")
    return attributes


def clean_capacity(capacity: int) -> int:
    if not 0 <= capacity <= _MAX_CAPACITY:
        raise Invalid.field("capacity", f"Use a number from 0 to {_MAX_CAPACITY}.")
    return capacity


def check_password(password: str, user: User) -> None:
    try:
        password_validation.validate_password(password, user)
    except ValidationError as error:
        raise Invalid.field("password", " ".join(error.messages)) from None
