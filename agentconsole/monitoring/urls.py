from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import BearerToken
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Unauthenticated
from agentconsole.monitoring import checks
from agentconsole.monitoring.metrics import exposition


@csrf_exempt
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """Answer 200 if requests can be served, which needs only the database."""
    checks.database()
    return JsonResponse({"status": "ok"})


@csrf_exempt
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Answer 200 if the database, Redis and a worker are all up, and have room for more work.

    Anybody may ask, so the answer names no host and no cause.
    """
    parts = {
        "database": checks.database,
        "disk": checks.disk_space,
        "redis": checks.broker,
        "workers": checks.workers,
        "slots": checks.slots,
    }
    found = {name: checks.finding(check).is_ok for name, check in parts.items()}
    return JsonResponse(found, status=200 if all(found.values()) else 503)


@csrf_exempt
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    person = BearerToken()(request)
    if person is None:
        raise Unauthenticated("Send an auditor's token as `Authorization: Bearer TOKEN`.")
    require(person, Permission.READ_INSIGHTS)
    return HttpResponse(exposition(person), CONTENT_TYPE_LATEST)


urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
]
