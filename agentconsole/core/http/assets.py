"""Names one version of the static files, so that browsers can keep them for ever."""

import hashlib
from pathlib import Path


def static_url(folder: Path) -> str:
    """Return a URL prefix that holds a hash of all static files.

    As a prefix, the version also covers what modules and styles import.
    """
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return f"/static/{digest.hexdigest()[:10]}/"
