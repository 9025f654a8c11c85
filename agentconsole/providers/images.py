"""Which images a model is shown. It is told only the name of any other."""

import base64
import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from agentconsole.providers import history
from agentconsole.sdk.evidence import File
from agentconsole.sdk.model import AssistantMessage, Message, ModelRequest, Reply, UserMessage

_REFUSED = "refused_images"
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
_MAX_BYTES = 3_750_000  # 5 MB once it is in base64
_MAX_TRIED_SINGLY = 4


@dataclass(frozen=True)
class EncodedImage:
    media_type: str
    data: str  # in base64

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


def text_and_images(message: UserMessage) -> tuple[str, list[EncodedImage]]:
    """Encode the images. One that every vendor would refuse is only named."""
    text, images = message.text, []
    for image in message.images:
        if media_type := _accepted_type(image):
            images.append(EncodedImage(media_type, base64.b64encode(image.content).decode()))
        else:
            text += f"\n[The image {image.name} is left out: too large, or of an unusual type.]"
    return (text if images or text.strip() else history.NOTHING), images


def suspects(request: ModelRequest, model: str, *, singly: bool) -> Iterator[list[File]]:
    """Yield ever larger groups of images to leave out, since a refusal seldom names the bad one.

    Those that came after the model's last reply are first, as it has accepted the others.
    """
    every: list[File] = []
    new: list[File] = []
    for message in request.messages:
        if isinstance(message, UserMessage):
            sent = [image for image in message.images if _accepted_type(image)]
            every += sent
            new += sent
        elif isinstance(message, AssistantMessage) and message.model == model:
            new = []
    if singly and 1 < len(new) <= _MAX_TRIED_SINGLY:
        yield from ([image] for image in new)
    if new:
        yield new
    if len(every) > len(new):
        yield every


def without(request: ModelRequest, images: Collection[File]) -> ModelRequest:
    return _only_naming(request, {_digest(image) for image in images})


def without_refused(request: ModelRequest, model: str) -> ModelRequest:
    """Leave out the images that this model's earlier replies record as refused."""
    replies = (each for each in request.messages if isinstance(each, AssistantMessage))
    states = (history.own_state(each.provider_state, model) for each in replies)
    refused = {digest for state in states for digest in state.get(_REFUSED, ())}
    return _only_naming(request, refused) if refused else request


def record_refused(reply: Reply, images: Collection[File]) -> Reply:
    """Record refused images in the reply's state, where any worker finds them at later steps."""
    return history.with_state(reply, {_REFUSED: [_digest(image) for image in images]})


def _only_naming(request: ModelRequest, digests: Collection[str]) -> ModelRequest:
    def change(message: Message) -> Message:
        if not isinstance(message, UserMessage):
            return message
        text, kept = message.text, []
        for image in message.images:
            if _digest(image) in digests:
                text += f"\n[The image {image.name} is left out: the model could not take it.]"
            else:
                kept.append(image)
        return UserMessage(text, kept)

    return replace(request, messages=[change(each) for each in request.messages])


def _digest(image: File) -> str:
    return hashlib.sha256(image.content).hexdigest()[:24]


def _accepted_type(image: File) -> str | None:
    """Tell the type by the content, since vendors refuse a JPEG that was saved as .png."""
    if len(image.content) > _MAX_BYTES:
        return None
    return next((kind for kind, mark in _SIGNATURES.items() if mark.match(image.content)), None)
