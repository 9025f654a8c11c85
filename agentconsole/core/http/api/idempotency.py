"""Gives a repeated POST its first answer, and no second effect.

The key is inserted in the effect's own transaction. A duplicate that arrives meanwhile waits on
that row, and a crash leaves neither key nor effect. An answer may hold a new token or a customer's
data, so it is encrypted with the caller's key, of which only a hash is kept.
"""

import base64
import inspect
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from typing import Any

from cryptography.fernet import Fernet
from django.db import IntegrityError, connection, transaction
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from agentconsole.core import clock
from agentconsole.core.http import refusals
from agentconsole.core.models import StoredAnswer
from agentconsole.core.problems import Invalid, Unavailable

_SALT = "agentconsole.core.api.idempotency"  # stored keys were made with this text
KEPT_FOR = timedelta(hours=24)
_NOTHING_CHANGED = "Nothing was changed. Try again."

View = Callable[..., Any]


def idempotent(
    identify: Callable[[Any], str | None], *, in_parts: tuple[str, ...] = ()
) -> Callable[[View], View]:
    """Make API operations honour `Idempotency-Key`. `identify` names the caller, if there is one.

    Paths that start with one of `in_parts` commit row by row, and each row is safe to repeat. One
    transaction around them would take locks out of order, so their answer is stored afterwards.
    """

    def decorate(view: View) -> View:
        if inspect.iscoroutinefunction(view):  # a long poll, which changes nothing
            return view

        @wraps(view)
        def run(request: HttpRequest, **path: Any) -> Any:
            key = request.headers.get("Idempotency-Key")
            if request.method == "POST" and key and (caller := identify(request)):
                attempt = Attempt(ascii((caller, request.path, key)), request.body)
                once = _in_parts if request.path.startswith(in_parts) else _at_once
                return once(attempt, lambda: view(request, **path))
            return view(request, **path)

        return run

    return decorate


def forget_old_answers() -> None:
    old = StoredAnswer.objects.filter(created_at__lt=clock.now() - KEPT_FOR)
    if keys := list(old.values_list("key", flat=True)[:900]):
        StoredAnswer.objects.filter(key__in=keys).delete()


class Attempt:
    def __init__(self, scope: str, body: bytes) -> None:
        self.row = StoredAnswer(_mac("key", scope).hex(), _mac("body", body).hex())
        self._seal = Fernet(base64.urlsafe_b64encode(_mac("seal", scope)))

    def keep(self, response: HttpResponse) -> None:
        self.row.status = response.status_code
        self.row.sealed_body = self._seal.encrypt(response.content)
        self.row.save()

    def unseal(self, first: StoredAnswer) -> bytes:
        return self._seal.decrypt(bytes(first.sealed_body))

    def first_answer(self) -> HttpResponse | None:
        first = StoredAnswer.objects.filter(key=self.row.key).first()
        if first is None:
            return None
        if first.request_digest != self.row.request_digest:
            refusal = Invalid.field("Idempotency-Key", "was used with another body. Use a new key")
            return refusals.details(refusal)
        kind = "application/problem+json" if first.status >= 400 else "application/json"
        body = self.unseal(first)
        return HttpResponse(body, kind, first.status, headers={"Idempotent-Replayed": "true"})


def _at_once(attempt: Attempt, act: Callable[[], HttpResponse]) -> HttpResponse:
    with transaction.atomic():
        try:
            with transaction.atomic():
                attempt.row.save(force_insert=True)
        except IntegrityError:
            return attempt.first_answer() or refusals.details(Unavailable(_NOTHING_CHANGED))
        response = act()
        if _is_transient(response):
            transaction.set_rollback(True)
        elif connection.needs_rollback:
            raise Unavailable(_NOTHING_CHANGED)
        else:
            attempt.keep(response)
    return response


def _in_parts(attempt: Attempt, act: Callable[[], HttpResponse]) -> HttpResponse:
    if first := attempt.first_answer():
        return first
    response = act()
    if not _is_transient(response):
        with suppress(IntegrityError):  # a duplicate stored its answer first
            attempt.keep(response)
    return response


def _is_transient(response: HttpResponse) -> bool:
    return response.status_code in (401, 429) or response.status_code >= 500


def _mac(purpose: str, value: str | bytes) -> bytes:
    return salted_hmac(f"{_SALT}.{purpose}", value, algorithm="sha256").digest()
