"""Appends to the audit chain."""

import secrets
from uuid import UUID

from django.db import connection, transaction

from agentconsole.accounts.models import Person
from agentconsole.audit import keys
from agentconsole.audit.hashing import GENESIS, digest_of, hash_of
from agentconsole.audit.models import Details, Entry
from agentconsole.core import clock
from agentconsole.core.db import sql
from agentconsole.core.fields import storable
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

SYSTEM = "system"
COMMAND_LINE = "command line"

_LOCK = int.from_bytes(b"ac-audit")
_LAST_ENTRY = f"SELECT seq, hash, key_id FROM {sql.table(Entry)} ORDER BY seq DESC LIMIT 1"


def record(
    action: str,
    *,
    by: Person | str | None,
    subject: str = "",
    session_id: UUID | str | None = None,
    agent: str = "",
    tool: str = "",
    customer_id: str = "",
    details: JsonObject | None = None,
    signed_with: keys.ChainKey | None = None,
) -> Entry:
    """Append an entry to the chain.

    Call it last in the change's own transaction, since the chain stays locked until the commit.
    `subject`, `customer_id` and `details` are erased with the session or the customer.
    """
    authority = {"role": by.role, "skills": by.skills} if isinstance(by, Person) else {}
    erasable = Details(
        salt=secrets.token_hex(16),
        subject=storable(subject),
        customer_id=storable(customer_id),
        # Hash the value as it will come back from the database.
        data=jsontext.loads_exactly(jsontext.dumps_exactly(authority | (details or {}))),
    )
    entry = Entry(
        action=action,
        actor=storable(by.name if isinstance(by, Person) else by or SYSTEM),
        agent=storable(agent),
        tool=storable(tool),
        session_id=UUID(str(session_id)) if session_id else None,
        digest=digest_of(erasable),
    )
    with transaction.atomic(savepoint=False):
        lock()
        _link(entry, signed_with)
        erasable.entry = entry
        sql.insert(Entry, [entry])
        sql.insert(Details, [erasable])
    return entry


def lock() -> None:
    """Lock the chain until this transaction ends. SQLite has only one writer anyway."""
    if connection.vendor == "postgresql":
        sql.fetch(f"SELECT pg_advisory_xact_lock({_LOCK})")


def _link(entry: Entry, key: keys.ChainKey | None) -> None:
    seq, entry.previous, key_id = next(iter(sql.fetch(_LAST_ENTRY)), (0, GENESIS, ""))
    key = key or (keys.key_named(key_id) if key_id else keys.check_key())
    entry.seq, entry.at, entry.key_id = seq + 1, clock.now(), key.id
    entry.hash = hash_of(entry, key)
