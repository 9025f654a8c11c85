"""Reads a sent conversation, in the console's own form or in a model vendor's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, Field, model_validator

from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject

UNNAMED = "unnamed tool"

_MAX_NAME_CHARS = 128
_TEXT_PARTS = ("text", "input_text", "output_text")
_OTHER_PARTS = ("image", "image_url", "input_image", "file", "input_file", "document")


class SentMessage(BaseModel):
    """A chat message, or an item of OpenAI's Responses API. What is not understood is ignored."""

    # Release 0.1.0 ignored all but `role` and `content`, so no value of the others is refused.
    role: str = Field("", description="`user`, `assistant` or `tool`.")
    content: Any = Field(None, validation_alias=AliasChoices("content", "text", "output"))
    name: Any = Field(None, description="The tool that gave a result.")
    args: Any = Field(
        None,
        validation_alias=AliasChoices("args", "arguments"),
        description="The arguments that the tool was called with.",
    )
    tool_call_id: Any = Field(None, validation_alias=AliasChoices("tool_call_id", "call_id"))
    is_error: Any = Field(None, description="True if the tool failed.")
    tool_calls: Any = Field(None, description="An assistant's calls, which later results name.")
    type: Any = None

    @model_validator(mode="after")
    def _is_a_message(self) -> Self:
        if "role" not in self.model_fields_set and not self.type:
            raise ValueError("needs a role: user, assistant or tool")
        is_text = isinstance(self.content, str | None) or _objects(self.content) == self.content
        if self.role in ("user", "assistant") and not is_text:
            raise ValueError("content must be text, or a list of parts")
        return self

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        parts = (part.get("text") for part in _objects(self.content))
        return "\n".join(part for part in parts if isinstance(part, str))


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class SentResult:
    tool: str
    args: JsonObject | None  # None if they were not sent
    text: str
    call_id: str
    is_error: bool
    position: int  # of its message

    @property
    def digest(self) -> str:
        """With an id the name is left out, since a window may begin after the call that has it."""
        return jsontext.digest([self.call_id or self.tool, self.text])


Entry = Said | SentResult


def entries(messages: Sequence[SentMessage]) -> list[Entry]:
    """Return what was said and what tools gave, in order."""
    found: list[Entry] = []
    calls: dict[str, tuple[Any, Any]] = {}  # the latest with each id, since models reuse them
    for position, message in enumerate(messages):
        calls |= {_id(call_id): (name, args) for call_id, name, args in _calls_in(message)}
        for result in _results_in(message):
            call_id = _id(result.tool_call_id)
            name, args = calls.get(call_id, (None, None)) if call_id else (None, None)
            name = result.name or name
            found.append(
                SentResult(
                    tool=name[:_MAX_NAME_CHARS] if isinstance(name, str) and name else UNNAMED,
                    args=_arguments(args if result.args is None else result.args),
                    text=_result_text(result.content),
                    call_id=call_id,
                    is_error=result.is_error is True,
                    position=position,
                )
            )
        if message.role in ("user", "assistant") and message.text.strip():
            found.append(Said("user" if message.role == "user" else "assistant", message.text))
    return found


def _calls_in(message: SentMessage) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the id, the name and the arguments of each call that a message makes."""
    if message.type == "function_call":
        yield message.tool_call_id, message.name, message.args
    for call in _objects(message.tool_calls):
        function = call["function"] if isinstance(call.get("function"), dict) else call
        yield call.get("id"), function.get("name"), function.get("arguments", function.get("args"))
    for part in _objects(message.content) if message.role == "assistant" else ():
        if part.get("type") == "tool_use":
            yield part.get("id"), part.get("name"), part.get("input")


def _results_in(message: SentMessage) -> Iterator[SentMessage]:
    if message.role in ("tool", "function") or message.type == "function_call_output":
        yield message
    for part in _objects(message.content) if message.role == "user" else ():
        if part.get("type") == "tool_result":
            named = {"role": "tool", "tool_call_id": part.get("tool_use_id")}
            yield SentMessage.model_validate(part | named)


def _result_text(content: Any) -> str:
    """A list is either a vendor's content parts, or the data that the tool returned."""
    parts = _objects(content)
    if parts and parts == content and all(map(_is_content_part, parts)):
        return "\n".join(each["text"] if "text" in each else f"[{each['type']}]" for each in parts)
    return content if isinstance(content, str) else jsontext.dumps_exactly(content)


def _is_content_part(part: JsonObject) -> bool:
    if "text" in part:
        return part.get("type") in _TEXT_PARTS and isinstance(part["text"], str)
    return part.get("type") in _OTHER_PARTS and part.keys().isdisjoint(("id", "name"))


def _arguments(args: Any) -> JsonObject | None:
    if isinstance(args, str):
        with suppress(ValueError):
            args = jsontext.loads_exactly(args)
    return args if isinstance(args, dict) else None


def _id(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""


def _objects(value: Any) -> list[JsonObject]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
