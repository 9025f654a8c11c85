"""Where a model is served, and the key that must go nowhere else."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import httpx

from agentconsole.runtime.masking import MASK
from agentconsole.sdk.errors import SetupError

_SHORTEST_SECRET = 8  # a placeholder such as "none" would mask ordinary words


@dataclass(frozen=True)
class Vendor:
    name: str
    default_url: str
    path: str
    headers_for: Callable[[str], Mapping[str, str]]

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    url: httpx.URL = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    key_source: str
    is_vendors_own: bool  # its regional hosts included
    path: str  # the end of the URL, after the base

    @property
    def host(self) -> str:
        return self.url.netloc.decode()

    def at(self, path: str) -> Self:
        """Return another API under the same base URL."""
        url = self.url.copy_with(path=self.url.path.removesuffix(self.path) + path)
        return replace(self, url=url, path=path)

    def mask_in_text(self, text: str) -> str:
        """Mask this endpoint's secrets, since servers and proxies quote the request in errors."""
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return text


def locate(
    vendor: Vendor, base_url: str | None, api_key: str | None, headers: Mapping[str, str]
) -> Endpoint:
    """Work out a model's address and key. Raises `SetupError`.

    The environment's key is sent only to the environment's address.
    """
    configured = os.environ.get(vendor.url_variable, "").strip() or vendor.default_url
    address = (base_url or configured).strip().rstrip("/")
    key_source = "api_key"
    if api_key is None and address == configured.rstrip("/"):
        api_key, key_source = os.environ.get(vendor.key_variable), vendor.key_variable
    key = (api_key or "").strip()
    if not key and address == vendor.default_url:
        raise SetupError(
            f"{key_source} is not set. Set it to your API key, or set {vendor.url_variable} "
            "to a server that needs none."
        )
    for name, value in {key_source: key, **headers}.items():
        if not (value.isascii() and value.isprintable() and value == value.strip()):
            raise SetupError(f"{name} holds a character that no HTTP header can. Copy it again.")
    url = _parse(address, "base_url" if base_url else vendor.url_variable)
    secrets = [key, *(word for value in headers.values() for word in value.split())]
    return Endpoint(
        url=url.copy_with(path=url.path.rstrip("/") + vendor.path),
        headers={**vendor.headers_for(key), **headers},
        secrets=tuple(each for each in secrets if len(each) >= _SHORTEST_SECRET),
        key_source=key_source,
        is_vendors_own=f".{url.host}".endswith(f".{httpx.URL(vendor.default_url).host}"),
        path=vendor.path,
    )


def _parse(address: str, source: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise SetupError(f"{source} must be an address that starts with http:// or https://.")
    if url.userinfo:
        raise SetupError(f"{source} holds a password, which would be logged. Use headers= instead.")
    return url
