"""Moves the chain to a new key."""

import os
import secrets
from pathlib import Path

from django.conf import settings
from django.db import transaction

from agentconsole.audit import chain, keys
from agentconsole.audit.keys import ChainKey
from agentconsole.audit.models import Key
from agentconsole.audit.verification import KEY_ROTATED
from agentconsole.core.problems import Conflict


def rotate_to(secret: str) -> ChainKey:
    """Sign with this secret from now on. The process must also hold the one in use."""
    new = ChainKey.derived_from(secret)
    with transaction.atomic():
        chain.lock()
        old = keys.check_key()
        if Key.objects.filter(fingerprint=new.id).exists():
            raise Conflict(
                "This secret key has signed the chain already. Put a new one in "
                "AGENTCONSOLE_SECRET_KEY and the one in use in AGENTCONSOLE_OLD_SECRET_KEYS."
            )
        Key.objects.create(
            number=Key.objects.count() + 1,
            fingerprint=new.id,
            sealed_predecessor=new.cipher.encrypt(old.material).decode(),
        )
        summary = {"summary": f"From key {old.id} to key {new.id}"}
        chain.record(
            KEY_ROTATED,
            by=chain.COMMAND_LINE,
            subject="Audit key",
            details=summary,
            signed_with=new,
        )
    return new


def rotate_file(path: Path) -> ChainKey:
    """Replace a generated secret key. If this is cut off, running it again finishes it."""
    draft = path.with_suffix(".new")
    left_behind = ChainKey.derived_from(draft.read_text()) if draft.exists() else None
    if left_behind and Key.objects.filter(fingerprint=left_behind.id).exists():
        new = left_behind
    elif keys.check_key() != ChainKey.derived_from(settings.SECRET_KEY):
        return rotate_to(settings.SECRET_KEY)  # the file was replaced by hand
    else:
        new = rotate_to(_write_new_secret(draft))
    draft.replace(path)
    return new


def _write_new_secret(path: Path) -> str:
    secret = secrets.token_urlsafe(48)
    path.touch(mode=0o600)
    with path.open("w") as file:
        file.write(secret)
        file.flush()
        os.fsync(file.fileno())
    return secret
