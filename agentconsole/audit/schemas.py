"""An entry as the API and the exports give it."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel, Field

from agentconsole.audit.models import Entry
from agentconsole.runtime.jsontext import JsonObject


class AuditEntry(BaseModel):
    seq: int
    at: datetime
    action: str
    actor: str
    agent: str
    tool: str
    session: UUID | None
    erased: bool = Field(description="If so, `subject`, `customer`, `details` and `salt` are null.")
    subject: str | None
    customer: str | None
    details: JsonObject | None
    salt: str | None
    digest: str
    key_id: str
    previous: str
    hash: str

    @classmethod
    def of(cls, entry: Entry) -> "AuditEntry":
        details = entry.kept_details
        return cls.model_construct(
            seq=entry.seq,
            at=entry.at,
            action=entry.action,
            actor=entry.actor,
            agent=entry.agent,
            tool=entry.tool,
            session=entry.session_id,
            erased=details is None,
            subject=details.subject if details else None,
            customer=details.customer_id if details else None,
            details=details.data if details else None,
            salt=details.salt if details else None,
            digest=entry.digest,
            key_id=entry.key_id,
            previous=entry.previous,
            hash=entry.hash,
        )
