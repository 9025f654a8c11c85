"""JSON in and out, with no digit or character lost."""

import json
from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python

from agentconsole.core.problems import Invalid
from agentconsole.runtime import jsontext


class Input(BaseModel):
    """A request's body. A misspelt field is refused, since ignoring it would lose its value."""

    model_config = ConfigDict(extra="forbid")


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        return parse_exactly(request.body)


def parse_exactly(text: bytes) -> dict[str, Any]:
    try:
        body = jsontext.loads_exactly(text)
    except ValueError as error:
        raise Invalid.field("body", f"is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise Invalid.field("body", "must be a JSON object")
    if _deeper_than(most := settings.CONFIG.limits.json_depth, body):
        raise Invalid.field("body", f"is nested more than {most} levels deep")
    return body


class ExactRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return render_json(data)


def render_json(data: Any) -> str:
    try:
        return jsontext.dumps(data)
    except TypeError:  # it holds times, ids or models
        return jsontext.dumps(json.loads(json.dumps(data, default=_plain)))


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    return value.isoformat() if isinstance(value, datetime) else to_jsonable_python(value)


def _deeper_than(most: int, value: Any) -> bool:
    level = [value]
    for _ in range(most):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
