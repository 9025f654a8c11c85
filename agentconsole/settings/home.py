"""The folder that holds the SQLite database and the generated secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from agentconsole.config import Config
from agentconsole.sdk.errors import SetupError

KEY_FILE = "secret-key"
DATABASE_FILE = "console.sqlite3"


def secret_key(config: Config) -> str:
    """Return the secret key, and create the home folder and the key if they are needed."""
    try:
        if not (config.secret_key and config.database_url):
            config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return config.secret_key or _generated(config.home / KEY_FILE)
    except OSError as error:
        raise SetupError(
            f"The folder {config.home} cannot be used: {error.strerror}. "
            "Set AGENTCONSOLE_HOME to one that this user may write to."
        ) from error


def _generated(path: Path) -> str:
    if not path.exists():
        # A link appears whole or not at all, so processes that start together read one key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    if key := path.read_text().strip():
        return key
    raise SetupError(f"{path} is empty. Restore it from a backup, or set AGENTCONSOLE_SECRET_KEY.")
