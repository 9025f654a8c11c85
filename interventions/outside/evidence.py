"""Takes the evidence that an outside agent sends with a call."""

from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from agentconsole.core.http.api.bodies import Input
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.sdk.evidence import Evidence, Image, Link, Region, Table, Text
from interventions.outside.secret_values import SecretValues
from sessions import files
from sessions.api.schemas import FileIn

_KIND_BY_FIELD = {"text": "text", "rows": "table", "url": "link", "file": "file"}


class EvidenceIn(Input):
    """One of `text`, `rows`, `url` and `file`. A plain string stands for a text."""

    kind: Literal["text", "table", "link", "file"] | None = Field(
        None, validation_alias=AliasChoices("kind", "type")
    )
    title: str = Field("", max_length=255)
    text: str = ""
    rows: list[JsonObject] = []
    url: str = ""
    file: FileIn | None = None
    regions: list[Region] = Field([], max_length=100, description="Rectangles on an image.")

    @model_validator(mode="before")
    @classmethod
    def _string_is_text(cls, item: Any) -> Any:
        return {"kind": "text", "text": item} if isinstance(item, str) else item

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = {kind for name, kind in _KIND_BY_FIELD.items() if getattr(self, name)}
        kinds |= {self.kind} if self.kind else set()
        if len(kinds) != 1 or (kinds == {"file"} and not self.file):
            raise ValueError("send one of text, rows, url and file, and the kind that goes with it")
        if kinds == {"link"}:
            Link(self.url)  # it refuses any address but a web page's
        return self

    def value(self, secrets: SecretValues) -> Evidence:
        title = secrets.mask(self.title)
        if self.file:
            file = files.identified(self.file.value())
            return Image(secrets.mask(file.name), file.content, file.media_type, self.regions)
        if self.url:
            scheme, _, rest = self.url.partition("://")
            return Link(f"{scheme}://{secrets.mask(rest)}", title)
        if self.rows or self.kind == "table":
            return Table(secrets.mask(self.rows), title)
        return Text(secrets.mask(self.text), title)
