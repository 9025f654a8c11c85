"""The keys that sign the chain, each derived from a secret key.

A new key seals the one before it, so today's secret alone verifies the whole chain.
"""

import base64
import hashlib
import hmac
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from agentconsole.audit.models import Key
from agentconsole.sdk.errors import SetupError


@dataclass(frozen=True)
class ChainKey:
    material: bytes = field(repr=False)

    @classmethod
    def derived_from(cls, secret: str | bytes) -> "ChainKey":
        encoded = secret.encode() if isinstance(secret, str) else secret
        return cls(hmac.digest(encoded, b"agentconsole audit chain", hashlib.sha256))

    @property
    def id(self) -> str:
        return self._for(b"fingerprint").hex()[:16]

    @property
    def cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self._for(b"sealing")))

    def sign(self, message: bytes) -> str:
        return hmac.digest(self._for(b"signing"), message, hashlib.sha256).hex()

    def _for(self, purpose: bytes) -> bytes:
        return hmac.digest(self.material, purpose, hashlib.sha256)


def configured() -> dict[str, ChainKey]:
    """Return this process's own keys by their ids, with the one from its secret key first."""
    keys = map(ChainKey.derived_from, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])
    return {key.id: key for key in keys}


def keyring() -> dict[str, ChainKey]:
    """Return the configured keys, and every retired key that they unseal."""
    keys = configured()
    for row in Key.objects.exclude(sealed_predecessor="").order_by("-number"):
        with suppress(KeyError, InvalidToken):
            older = ChainKey(keys[row.fingerprint].cipher.decrypt(row.sealed_predecessor))
            keys[older.id] = older
    return keys


def check_key() -> ChainKey:
    """Return the key in use, or refuse to start. The first process sets the fingerprint."""
    row = Key.objects.order_by("number").last()
    if row is None:
        own = next(iter(configured()))
        row, _ = Key.objects.get_or_create(number=1, defaults={"fingerprint": own})
    return key_named(row.fingerprint)


def key_named(fingerprint: str) -> ChainKey:
    keys = configured()
    if fingerprint not in keys:
        raise SetupError(
            f"This database's audit chain is signed with another secret key (fingerprint "
            f"{fingerprint}; this process has {next(iter(keys))}). Give every process the same "
            "AGENTCONSOLE_SECRET_KEY. To change it, see `agentconsole audit rotate-key --help`."
        )
    return keys[fingerprint]
