"""Finds the ids that an argument could hold, from its name alone."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.transcript import Transcript

_MAX_RESULT_CHARS = 100_000
_MAX_OBJECTS = 5_000


def named_like(transcript: Transcript, key: str, most: int) -> list[tuple[str, Any]]:
    """Return ids with their records: for `card_id`, the `id` of `cards`, or else any `card_id`."""
    subject = ids.subject_words(key)
    results = (
        (root, call.tool)
        for call in transcript.newest_first
        if call.has_succeeded and len(call.text) <= _MAX_RESULT_CHARS
        for root in call.data
    )
    objects = (found for root, tool in results for found in _objects(root, tool))
    own, others = [], []
    for record, place in islice(objects, _MAX_OBJECTS):
        if (value := ids.as_id(record.get("id"))) and subject & ids.subject_words(place):
            own.append((value, record))
        elif value := ids.as_id(record.get(key)):
            others.append((value, record))
    return (own or others)[:most]


def _objects(root: Any, tool: str) -> Iterator[tuple[JsonObject, str]]:
    """Yield each object with the name that it stands under, which is never a mapping's id."""
    stack = [(root, tool)]
    while stack:
        part, place = stack.pop()
        if isinstance(part, list):
            stack += ((each, place) for each in reversed(part))
        elif isinstance(part, dict):
            yield part, place
            for name, each in reversed(part.items()):
                stack.append((each, place if ids.looks_like_id(name) else name))
