"""Defines exactly what is hashed. Changing anything here breaks every chain that exists."""

import hashlib
import json
from datetime import UTC

from agentconsole.audit.keys import ChainKey
from agentconsole.audit.models import Details, Entry

GENESIS = "0" * 64


def digest_of(details: Details) -> str:
    fields = (details.salt, details.subject, details.customer_id, details.data)
    return hashlib.sha256(_canonical(*fields)).hexdigest()


def hash_of(entry: Entry, key: ChainKey) -> str:
    return key.sign(
        _canonical(
            entry.seq,
            entry.at.astimezone(UTC).isoformat(timespec="microseconds"),
            entry.action,
            entry.actor,
            entry.agent,
            entry.tool,
            str(entry.session_id or ""),
            entry.digest,
            entry.key_id,
            entry.previous,
        )
    )


def _canonical(*fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
