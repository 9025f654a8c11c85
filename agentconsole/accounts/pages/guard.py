from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers

from agentconsole.accounts.access import require
from agentconsole.accounts.logins import holder_of, signed_in
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.http.once import answer_once

PersonView = Callable[Concatenate[HttpRequest, Person, ...], HttpResponseBase]
View = Callable[Concatenate[HttpRequest, ...], HttpResponseBase]


def page(permission: Permission | None = None) -> Callable[[PersonView], View]:
    """Pass the view the person who is signed in, if they have the permission."""

    def decorate(view: PersonView) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, /, *args: Any, **kwargs: Any) -> HttpResponseBase:
            person = signed_in(request)
            if person is None:
                return _ask_to_sign_in(request)
            if permission:
                require(person, permission)
            response = answer_once(request, lambda: view(request, person, *args, **kwargs))
            if not response.has_header("Cache-Control"):
                add_never_cache_headers(response)
            return response

        return guarded

    return decorate


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    from_htmx = "HX-Request" in request.headers
    if holder_of(request):
        response: HttpResponse = redirect("mfa_activate_totp")
    elif from_htmx or request.method != "GET":
        # Come back to the page that they were on, not to a fragment or a form's target.
        shown = urlsplit(request.headers.get("Referer", "/"))
        response = redirect_to_login(shown._replace(scheme="", netloc="").geturl())
    else:
        response = redirect_to_login(request.get_full_path())
    if from_htmx:
        return HttpResponse(status=204, headers={"HX-Redirect": response["Location"]})
    return response
