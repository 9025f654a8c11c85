"""Codes from an authenticator app."""

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import MultiFernet
from django.db import transaction

from agentconsole.accounts import logins
from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person, Requirement, SignInRule
from agentconsole.accounts.people import find_person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import keys
from agentconsole.audit.chain import COMMAND_LINE, record
from agentconsole.core.problems import Conflict


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts TOTP seeds with the audit chain's keys, so that they survive a key rotation."""

    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That code is wrong, or has been used. Try the next one.",
        "cannot_delete_authenticator": "An admin requires an authenticator app.",
    }

    def encrypt(self, text: str) -> str:
        return keys.check_key().cipher.encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        ciphers = MultiFernet(key.cipher for key in keys.keyring().values())
        return ciphers.decrypt(encrypted_text).decode()

    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return SignInRule.current() != Requirement.TOTP


@transaction.atomic
def remove_authenticator(name: str, *, by: Person | None) -> Person:
    """Remove a person's authenticator app, and end their logins.

    This is for someone who has lost their phone and their recovery codes.
    """
    if by:
        require(by, Permission.ADMINISTER)
    person = find_person(name)
    removed, _ = Authenticator.objects.filter(user=person.user).delete()
    if not removed:
        raise Conflict(f"{person.name} has no authenticator app.")
    logins.end_logins(Person.objects.filter(pk=person.pk))
    record("person.totp_removed", by=by or COMMAND_LINE, subject=person.name)
    return person
