"""Whole addresses of our pages, for email, chat and the terminal."""

from django.conf import settings
from django.urls import reverse

# Stands in for a missing public URL. `serve` sets it to where it listens.
local_url = "http://127.0.0.1:8000"


def absolute(url_name: str, *args: object) -> str:
    return f"{settings.CONFIG.public_url or local_url}{reverse(url_name, args=args)}"
