"""Turns the files and pipes that people bring into text."""

import json


def decode_text(content: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    These are the encodings that `json.loads` accepts, and Windows PowerShell's `>` writes UTF-16.
    No code page is guessed, since a wrong guess would change the text that a rule compares with.
    """
    return content.decode(json.detect_encoding(content), errors)
