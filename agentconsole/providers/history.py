"""Makes what a session has stored acceptable to any vendor, whoever wrote it."""

import base64
import re

from agentconsole.sdk import jsontext
from agentconsole.sdk.evidence import File
from agentconsole.sdk.jsontext import JsonObject
from agentconsole.sdk.model import ToolCall, UserMessage

NOTHING = "(empty)"

_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_IMAGE_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
_LARGEST_IMAGE = 3_750_000  # 5 MB once it is in base64


def call_id(ours: str) -> str:
    return ours if _CALL_ID.fullmatch(ours) else f"call_{jsontext.digest(ours)}"


def tool_name(call: ToolCall) -> str:
    """A model can invent a name that its own vendor then refuses to be shown."""
    return _NOT_IN_A_NAME.sub("_", call.name)[:64] or "unnamed"


def arguments_of(call: ToolCall) -> JsonObject | None:
    """None unless the model wrote a JSON object."""
    try:
        arguments = jsontext.loads_exactly(call.arguments)
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def quoted_arguments(call: ToolCall) -> JsonObject:
    """Servers parse the history's arguments, so broken ones would fail every later request."""
    return {"invalid_json": call.arguments} if call.arguments.strip() else {}


def text_and_images(message: UserMessage) -> tuple[str, list[tuple[str, str]]]:
    """Each image as its media type and base64. One that a vendor would refuse is only named."""
    text, images = message.text, []
    for image in message.images:
        if media_type := _accepted_type(image):
            images.append((media_type, base64.b64encode(image.content).decode()))
        else:
            text += f"\n[The image {image.name} is left out: too large, or of an unusual type.]"
    return (text if images or text.strip() else NOTHING), images


def own_state(state: JsonObject | None, model: str) -> JsonObject:
    """Signatures and reasoning go back only to the model that wrote them."""
    return state if state and state.get("model") == model else {}


def _accepted_type(image: File) -> str | None:
    """By its content: vendors refuse a JPEG that was saved as .png."""
    if len(image.content) > _LARGEST_IMAGE:
        return None
    return next(
        (kind for kind, mark in _IMAGE_SIGNATURES.items() if mark.match(image.content)), None
    )
