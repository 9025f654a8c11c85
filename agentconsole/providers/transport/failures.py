"""Tells what a server's refusal means: try again, compact, change the request, or give up."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from agentconsole.sdk.model import ContextOverflow, ModelError

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|input is too long"
    r"|request_too_large|maximum (model|prompt) length|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit)|spend_limit|credit_balance_exhausted"
    r"|usage_limit_(exceeded|reached)|exceeded_current_quota"
)
# OpenRouter says this with a 404, and llama.cpp and Ollama with a 500.
_TAKES_NO_IMAGES = re.compile(
    r"support image|image input is not supported|required for image input", re.IGNORECASE
)

# An error inside a 200 stream has a type or a code in place of a status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "data_residency_mismatch": 403,
    "rate_limit_exceeded": 429,
}
_CODE_OF_A_BAD_REQUEST = re.compile(r"^invalid_|_policy|image")


class BadRequest(ModelError):
    """The server found fault with what the request holds, so a changed one may be accepted."""


def refusal(status: int, headers: Mapping[str, str], body: str) -> ModelError:
    """Return the error for an HTTP answer that is not a stream."""
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        content = re.sub(r"<[^<>]*>", " ", body)  # a proxy's error page
    message = f"HTTP {status}: {_message_in(content)}".removesuffix(": ")
    if _is_overflow(status, body):
        return ContextOverflow(message)
    if _is_bad_request(status, body):
        return BadRequest(message)
    transient = _is_transient(status, body) and headers.get("x-should-retry") != "false"
    return ModelError(message, transient=transient, retry_after=retry_after(headers))


def error_in_stream(error: Any) -> ModelError:
    status = _status_of(error) if isinstance(error, dict) else 500
    message = f"an error in the stream: {_message_in(error)}"
    if _is_overflow(status, str(error)):
        return ContextOverflow(message)
    if _is_bad_request(status, str(error)):
        return BadRequest(message)
    return ModelError(message, transient=_is_transient(status, str(error)))


def broken(what: str) -> ModelError:
    return ModelError(what, transient=True)


def _status_of(error: Mapping[str, Any]) -> int:
    code = str(error.get("code"))
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    known = _STATUS_OF_TYPE.get(code) or _STATUS_OF_TYPE.get(str(error.get("type")))
    return known or (400 if _CODE_OF_A_BAD_REQUEST.search(code) else 500)


def _is_bad_request(status: int, text: str) -> bool:
    return status in (400, 415, 422) or (status != 429 and bool(_TAKES_NO_IMAGES.search(text)))


def _is_overflow(status: int, text: str) -> bool:
    return status == 413 or (status != 429 and bool(_OVERFLOW.search(text)))


def _is_transient(status: int, text: str) -> bool:
    return (status in (408, 409, 429) or status >= 500) and not _OUT_OF_CREDIT.search(text)


def _message_in(content: Any) -> str:
    if isinstance(content, list) and content:
        return _message_in(content[0])
    if isinstance(content, dict):
        if isinstance(content.get("loc"), list):  # FastAPI names the field apart from the fault
            return f"{'.'.join(map(str, content['loc']))}: {_message_in(content.get('msg'))}"
        for key in ("error", "message", "detail", "msg"):
            if content.get(key):
                return _message_in(content[key])
    return " ".join(str(content).split())


def retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    given = headers.get("retry-after", "")
    if (seconds := _number(given)) is not None:
        return seconds
    if (moment := _date(given)) is None:
        return None
    # By the server's own clock where it shows it, since ours may differ.
    now = _date(headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (moment - now).total_seconds())


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return max(0.0, number) if math.isfinite(number) else None


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
