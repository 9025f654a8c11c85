"""Keeps files and evidence beside a session's log."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any, Literal
from uuid import UUID

from pydantic_core import to_jsonable_python

from agentconsole.sdk.evidence import Evidence, File, Image, Link, Region, Table, Text
from sessions.log.events import FileRef, Value
from sessions.models import StoredFile

# The image types that both browsers and models accept, and that cannot carry a script.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
IMAGE_TYPES = frozenset(_SIGNATURES)


class StoredEvidence(Value):
    """A piece of evidence as it is stored: `kind` says which of the other fields are set."""

    kind: Literal["text", "table", "link", "file"]
    title: str = ""
    text: str = ""
    rows: list[dict[str, Any]] = []
    url: str = ""
    file: FileRef | None = None
    regions: list[Region] = []


def store(session_id: UUID, file: File, purpose: StoredFile.Purpose) -> FileRef:
    """Store a file and return its reference.

    The key comes from the content, so storing the same file again changes nothing.
    """
    label = ascii((str(purpose), file.name, file.media_type)).encode()
    key = hashlib.sha256(label + file.content).hexdigest()[:32]
    row = StoredFile(
        session_id=session_id,
        key=key,
        purpose=purpose,
        name=file.name,
        media_type=file.media_type,
        content=file.content,
    )
    StoredFile.objects.bulk_create([row], ignore_conflicts=True)
    return FileRef(key=key, name=file.name, media_type=file.media_type, size=len(file.content))


def identified(file: File) -> File:
    """Correct a file's media type from its first bytes, if it is or claims to be an image.

    A model would refuse a mislabelled image in every later request of the session.
    """
    content = file.content
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            return File(file.name, content, media_type)
    is_mislabelled = file.media_type in IMAGE_TYPES
    return File(file.name, content, "application/octet-stream") if is_mislabelled else file


def load(session_id: UUID, key: str) -> File:
    """Return a file that people may see. Raises `StoredFile.DoesNotExist`."""
    shown = StoredFile.objects.exclude(purpose=StoredFile.Purpose.VALUE)
    return _as_file(shown.get(session_id=session_id, key=key))


def load_value(session_id: UUID, key: str) -> Any:
    return json.loads(load_text(session_id, key))


def load_text(session_id: UUID, key: str) -> str:
    """Return a result or a value that was stored apart. A value may hold secrets."""
    return bytes(StoredFile.objects.get(session_id=session_id, key=key).content).decode()


def attachments(session_id: UUID) -> list[File]:
    rows = StoredFile.objects.filter(session_id=session_id, purpose=StoredFile.Purpose.ATTACHMENT)
    return [_as_file(row) for row in rows.order_by("id")]


def store_evidence(session_id: UUID, evidence: Sequence[Evidence]) -> tuple[StoredEvidence, ...]:
    return tuple(_store_one(session_id, each) for each in evidence)


def _store_one(session_id: UUID, evidence: Evidence) -> StoredEvidence:
    match evidence:
        case Text():
            return StoredEvidence(kind="text", title=evidence.title, text=evidence.text)
        case Table():
            rows = to_jsonable_python(list(evidence.rows), fallback=str)
            return StoredEvidence(kind="table", title=evidence.title, rows=rows)
        case Link():
            return StoredEvidence(kind="link", title=evidence.title, url=evidence.url)
        case File():
            regions = list(evidence.regions) if isinstance(evidence, Image) else []
            ref = store(session_id, evidence, StoredFile.Purpose.EVIDENCE)
            return StoredEvidence(kind="file", title=evidence.name, file=ref, regions=regions)


def _as_file(row: StoredFile) -> File:
    return File(row.name, bytes(row.content), row.media_type)
