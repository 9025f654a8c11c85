"""A tool's result with more than text in it, which a gateway passes on to its client."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_text, jsonable
from agentconsole.sdk.evidence import File


class RichText(str):
    """The text of a result, with the whole result as MCP's `content` and `structuredContent`."""

    whole: JsonObject

    def __new__(cls, text: str, whole: JsonObject | None = None) -> Self:
        rich = super().__new__(cls, text)
        rich.whole = whole or {"content": [text_block(text)]}
        return rich

    @property
    def is_only_text(self) -> bool:
        return self.whole == {"content": [text_block(self)]}


def text_block(text: str) -> JsonObject:
    return {"type": "text", "text": str(text)}


def of_value(value: Any) -> RichText:
    """Describe what a tool returned. Files become blocks, and an object is also structured."""
    if isinstance(value, RichText):
        return value
    parts = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(each, File) for each in parts):
        texts = [
            f"[{each.name}, {each.media_type}]" if isinstance(each, File) else as_text(each)
            for each in parts
        ]
        return RichText("\n".join(texts), {"content": list(map(_block, parts))})
    rich = RichText(as_text(value))
    if isinstance(value, Mapping | BaseModel) or is_dataclass(value):
        rich.whole["structuredContent"] = jsonable(value)
    return rich


def with_texts(whole: JsonObject, change: Callable[[str], str]) -> JsonObject:
    """Apply `change` to every text in a whole result. Encoded bytes are left alone.

    A number in the structured content becomes text if `change` alters its digits.
    """

    def walk(part: Any, *, is_block: bool) -> Any:
        if isinstance(part, dict):
            fixed = ("type", "data", "blob", "mimeType") if is_block else ()
            return {
                (key if is_block else change(key)): (
                    each if key in fixed else walk(each, is_block=is_block)
                )
                for key, each in part.items()
            }
        if isinstance(part, list):
            return [walk(each, is_block=is_block) for each in part]
        if isinstance(part, str):
            return change(part)
        if is_block or part is None or isinstance(part, bool):
            return part
        return part if (changed := change(str(part))) == str(part) else changed

    return {key: walk(each, is_block=key == "content") for key, each in whole.items()}


def _block(part: Any) -> JsonObject:
    if not isinstance(part, File):
        return text_block(as_text(part))
    kind, encoded = part.media_type.partition("/")[0], base64.b64encode(part.content).decode()
    if kind in ("image", "audio"):
        return {"type": kind, "data": encoded, "mimeType": part.media_type}
    file = {"uri": f"file:///{quote(part.name)}", "mimeType": part.media_type, "blob": encoded}
    return {"type": "resource", "resource": file}
