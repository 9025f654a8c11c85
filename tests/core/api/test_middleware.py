"""Programs are served by Django's own handler, through every middleware of the settings."""

import asyncio

import httpx
import pytest
from django.core.handlers.asgi import ASGIHandler

from agentconsole.core.http.api.long_polls import share_a_thread
from agentconsole.routing import application
from agentconsole.runtime.loops import in_thread


def stamp(get_response):
    """A user's middleware, as Django's docs teach it: blocking, and sure of the host's name."""

    def middleware(request):
        response = get_response(request)
        response["X-Seen"] = f"{request.get_host()} {request.user.is_authenticated}"
        return response

    return middleware


def run(coroutine):
    """Playwright may have left a loop running on this thread."""
    return in_thread(lambda: asyncio.run(coroutine)).result()


def client_of(handler, **options):
    transport = httpx.ASGITransport(handler)
    return httpx.AsyncClient(transport=transport, base_url="http://10.0.0.7:8000", **options)


@pytest.mark.parametrize("path", ["/api/v1/agents", "/healthz"])
def test_a_program_needs_neither_tls_nor_the_public_name_but_a_page_does(api_as, settings, path):
    settings.SECURE_SSL_REDIRECT = True
    browser = client_of(ASGIHandler(), headers=api_as("service").headers)

    answer = run(browser.get(path))
    unknown_host = run(browser.get("/api/v1/docs"))
    plain = run(browser.get("http://localhost/api/v1/docs"))

    assert (answer.status_code, unknown_host.status_code, plain.status_code) == (200, 400, 301)
    assert answer.headers["Cache-Control"] == "no-store"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert int(answer.headers["Content-Length"]) == len(answer.content)
    assert "Set-Cookie" not in answer.headers


@pytest.mark.parametrize("path", ["/api/v1/agents", "/healthz"])
def test_a_wrong_method_is_named_as_such(db, path):
    answer = run(client_of(application).delete(path))

    assert (answer.status_code, answer.json()["title"]) == (405, "Wrong method")
    assert answer.headers["Content-Type"] == "application/problem+json"
    assert int(answer.headers["Content-Length"]) == len(answer.content)


def test_a_long_poll_behind_blocking_middleware_holds_up_no_other(queue, api_as, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.stamp"]
    program = client_of(share_a_thread(ASGIHandler()), headers=api_as("admin").headers)
    route = f"/api/v1/interrupts/{queue.request().id}"

    async def poll_twice():
        long = asyncio.create_task(program.get(f"{route}?wait=300"))
        short = [await program.get(f"{route}?wait=0.05") for _ in range(2)]
        await program.post(f"{route}/decision", json={"action": "reject", "comment": "No"})
        return [*short, await long]

    answers = run(poll_twice())

    assert [each.json()["status"] for each in answers] == ["open", "open", "rejected"]
    assert {each.headers["X-Seen"] for each in answers} == {"localhost False"}
