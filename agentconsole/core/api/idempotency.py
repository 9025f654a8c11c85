"""Gives a repeated POST its first answer, and no second effect.

The key is inserted in the effect's own transaction. A twin that arrives meanwhile waits on that
row, and a crash leaves neither. An answer may hold a new token or a customer's data, so it is
sealed with the caller's key, of which only a hash is kept.
"""

import base64
import inspect
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from cryptography.fernet import Fernet
from django.db import IntegrityError, connection, transaction
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from agentconsole.core import clock, refusals
from agentconsole.core.models import StoredAnswer
from agentconsole.core.problems import Invalid, Unavailable

KEPT_FOR = timedelta(hours=24)

View = Callable[..., HttpResponse]


def idempotent(identify: Callable[[Any], str | None]) -> Callable[[View], View]:
    """A decorator for whole API operations. `identify` names the caller, if there is one."""

    def decorate(view: View) -> View:
        if inspect.iscoroutinefunction(view):  # a long poll, which changes nothing
            return view

        @wraps(view)
        def run(request: HttpRequest, **path: Any) -> HttpResponse:
            key = request.headers.get("Idempotency-Key")
            if request.method == "POST" and key and (caller := identify(request)):
                scope = ascii((caller, request.path, key))
                return _once(scope, request, lambda: view(request, **path))
            return view(request, **path)

        return run

    return decorate


def forget_old_answers() -> None:
    old = StoredAnswer.objects.filter(created_at__lt=clock.now() - KEPT_FOR)
    if keys := list(old.values_list("key", flat=True)[:900]):
        StoredAnswer.objects.filter(key__in=keys).delete()


def _once(scope: str, request: HttpRequest, act: Callable[[], HttpResponse]) -> HttpResponse:
    row = StoredAnswer(
        key=_mac("key", scope).hex(), request_digest=_mac("body", request.body).hex()
    )
    seal = Fernet(base64.urlsafe_b64encode(_mac("seal", scope)))
    with transaction.atomic():
        try:
            with transaction.atomic():
                row.save(force_insert=True)
        except IntegrityError:
            return _replay(row, seal)
        response = act()
        if response.status_code in (401, 429) or response.status_code >= 500:
            transaction.set_rollback(True)
        elif connection.needs_rollback:
            raise Unavailable("Nothing was changed. Try again.")
        else:
            row.status, row.sealed_body = response.status_code, seal.encrypt(response.content)
            row.save(update_fields=["status", "sealed_body"])
    return response


def _replay(again: StoredAnswer, seal: Fernet) -> HttpResponse:
    first = StoredAnswer.objects.get(key=again.key)
    if first.request_digest != again.request_digest:
        refusal = Invalid.field("Idempotency-Key", "was used with another body. Use a new key")
        return refusals.details(refusal)
    kind = "application/problem+json" if first.status >= 400 else "application/json"
    body = seal.decrypt(bytes(first.sealed_body))
    return HttpResponse(body, kind, first.status, headers={"Idempotent-Replayed": "true"})


def _mac(purpose: str, value: str | bytes) -> bytes:
    return salted_hmac(f"{__name__}.{purpose}", value, algorithm="sha256").digest()
