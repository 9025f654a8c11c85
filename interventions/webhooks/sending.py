"""Sends one delivery as a signed POST."""

import asyncio
import functools
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
import standardwebhooks

from agentconsole.core import clock
from agentconsole.providers.transport.failures import retry_after
from agentconsole.runtime import jsontext
from interventions.webhooks import addresses
from interventions.webhooks.models import Attempt, Delivery

TIMEOUT_SECONDS = 15.0

_CONNECT_SECONDS = 5.0
_KEPT_BYTES = 300


@dataclass(frozen=True)
class Sent:
    attempt: Attempt
    retry_after: float | None = None


async def send(delivery: Delivery) -> Sent:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await _post(delivery)
    except addresses.Refused as refusal:
        detail = str(refusal)
    except (TimeoutError, httpx.TimeoutException):
        detail = "No answer in time."
    except (httpx.HTTPError, OSError) as error:
        detail = f"The connection failed: {str(error) or type(error).__name__}"
    return Sent(Attempt(at=clock.now(), detail=detail))


async def _post(delivery: Delivery) -> Sent:
    url = addresses.checked(delivery.webhook.url)
    *others, last = await addresses.resolved(url)
    # A bare transport follows no redirect, uses no proxy and logs no URL.
    async with httpx.AsyncHTTPTransport(verify=_trust()) as transport:
        for address in others:
            try:
                return await _exchange(transport, _request(delivery, url, address))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await _exchange(transport, _request(delivery, url, last))


def _request(delivery: Delivery, url: httpx.URL, address: str) -> httpx.Request:
    body, message_id = jsontext.dumps(delivery.body), str(delivery.id)
    now = datetime.now(UTC)  # the receiver compares it with its own clock
    signers = map(standardwebhooks.Webhook, delivery.webhook.signing_secrets)
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "User-Agent": "agentconsole",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(each.sign(message_id, now, body) for each in signers),
    }
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}}
    pinned = url.copy_with(host=address)
    return httpx.Request("POST", pinned, headers=headers, content=body, extensions=extensions)


async def _exchange(transport: httpx.AsyncHTTPTransport, request: httpx.Request) -> Sent:
    response = await transport.handle_async_request(request)
    try:
        if response.is_success:
            detail = ""
        elif response.is_redirect:
            detail = "Redirects are not followed. Give the final address."
        else:
            detail = (await anext(response.aiter_raw(), b""))[:_KEPT_BYTES].decode(errors="replace")
    finally:
        await response.aclose()
    attempt = Attempt(at=clock.now(), status=response.status_code, detail=detail.strip())
    return Sent(attempt, retry_after(response.headers))


@functools.cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()
