"""Builds absolute URLs of our pages, for email, chat and the terminal."""

from contextlib import suppress

from django.conf import settings
from django.urls import reverse

_ADDRESS_FILE = "address"


def absolute(url_name: str, *args: object) -> str:
    return f"{base_url()}{reverse(url_name, args=args)}"


def base_url() -> str:
    """Return the public URL, or else the address at which `serve` last listened."""
    with suppress(OSError):
        return str(
            settings.CONFIG.public_url or (settings.CONFIG.home / _ADDRESS_FILE).read_text().strip()
        )
    return "http://127.0.0.1:8000"


def remember(url: str) -> None:
    """Store the server's address, for the workers and commands that share this home folder."""
    with suppress(OSError):
        (settings.CONFIG.home / _ADDRESS_FILE).write_text(url)
