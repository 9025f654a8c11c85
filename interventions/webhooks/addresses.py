"""Keeps webhooks from becoming a way into the network that the console runs in."""

import asyncio
import ipaddress
import socket
from contextlib import suppress

import httpx
from django.conf import settings

_LONGEST_URL = 2000
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_HOW_TO_ALLOW = "Set AGENTCONSOLE_WEBHOOKS_ALLOW_PRIVATE=true to allow that."


class Refused(Exception):
    """A webhook's address is not allowed. The message says why."""


def checked(text: str) -> httpx.URL:
    """Parse a webhook's URL, and make the checks that need no DNS lookup.

    A name can change its address, so `resolved` checks that on each delivery.
    """
    try:
        url = httpx.URL(text)
        is_whole = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536
    except (httpx.InvalidURL, ValueError):
        is_whole = False
    if not is_whole or len(text) > _LONGEST_URL or any(map(str.isspace, text)):
        raise Refused("Give a whole address, like https://example.com/hooks/agentconsole.")
    if url.userinfo:
        raise Refused("Leave the name and password out: the receiver checks the signature.")
    if not settings.CONFIG.webhooks_allow_private:
        if _is_plainly_private(url.host):
            raise Refused(f"{url.host} is a private address. {_HOW_TO_ALLOW}")
        if url.scheme != "https":
            raise Refused(f"Use https://: http:// is for a private network. {_HOW_TO_ALLOW}")
    return url


async def resolved(url: httpx.URL) -> list[str]:
    """Resolve the URL's host, check its addresses and return them.

    Connect to one of these and not to the name, which could resolve differently next time.
    """
    name = url.raw_host.decode()
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refused(f"The name {url.host} was not found.") from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not settings.CONFIG.webhooks_allow_private and not all(map(is_public, addresses)):
        raise Refused(f"{url.host} leads to a private address. {_HOW_TO_ALLOW}")
    return addresses


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _is_plainly_private(host: str) -> bool:
    with suppress(ValueError):
        return not is_public(host)
    return host.rstrip(".").rpartition(".")[2] == "localhost"
