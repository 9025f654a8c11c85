"""Writes evidence as the API takes it."""

import base64
from dataclasses import asdict

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import jsonable
from agentconsole.sdk.evidence import Evidence, File, Image, Link, Table, Text


def as_json(evidence: Evidence) -> JsonObject:
    match evidence:
        case Text():
            return {"kind": "text", "title": evidence.title, "text": evidence.text}
        case Table():
            return {"kind": "table", "title": evidence.title, "rows": jsonable(list(evidence.rows))}
        case Link():
            return {"kind": "link", "title": evidence.title, "url": evidence.url}
        case File():
            file = asdict(File(evidence.name, evidence.content, evidence.media_type))
            file["content"] = base64.b64encode(evidence.content).decode()
            regions = evidence.regions if isinstance(evidence, Image) else ()
            return {"kind": "file", "file": file, "regions": list(map(asdict, regions))}
    raise TypeError(f"Evidence is a Text, Table, Link, File or Image, not {evidence!r:.50}.")
