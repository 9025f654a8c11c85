"""What an agent can show to the person who decides."""

import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Text:
    text: str
    title: str = ""


@dataclass(frozen=True)
class Table:
    rows: Sequence[Mapping[str, Any]]
    title: str = ""


@dataclass(frozen=True)
class Link:
    url: str
    title: str = ""

    def __post_init__(self) -> None:
        if not self.url.lower().startswith(("http://", "https://")):
            raise ValueError(f"A link must start with http:// or https://, not {self.url[:20]!r}.")


@dataclass(frozen=True)
class File:
    """A file on a request or a message. By default `media_type` is guessed from the name."""

    name: str
    content: bytes = field(repr=False)
    media_type: str = ""

    def __post_init__(self) -> None:
        if not self.media_type:
            guessed = mimetypes.guess_type(self.name)[0] or "application/octet-stream"
            object.__setattr__(self, "media_type", guessed)


@dataclass(frozen=True)
class Region:
    """A rectangle on an image, in fractions of its size from the top left corner."""

    x: float
    y: float
    width: float
    height: float
    label: str = ""

    def __post_init__(self) -> None:
        if not all(0 <= side <= 1 for side in (self.x, self.y, self.width, self.height)):
            raise ValueError("A region is given in fractions of the image, from 0 to 1.")


@dataclass(frozen=True)
class Image(File):
    regions: Sequence[Region] = ()


Evidence = Text | Table | Link | File
