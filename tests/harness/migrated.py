"""Copies of a migrated database. Migrating takes seconds, so it is done once and kept."""

import fcntl
import hashlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django

from agentconsole.settings.home import DATABASE_FILE
from tests.harness.programs import Postgres, find_program, without_inherited_settings

ROOT = Path(__file__).parents[2]


def copy_sqlite(home):
    """Put a migrated SQLite database into a console's home, unless it has a database."""
    target = Path(home) / DATABASE_FILE
    if not target.exists() or not target.stat().st_size:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(_kept("sqlite", _make_sqlite), target)


def postgres(port=None, **options):
    """Return a cluster, not yet started, whose database is migrated."""
    program = Path(find_program("initdb", package="postgresql")).stat()
    return Postgres(port, data=_kept(f"postgres-{program.st_mtime_ns}", _make_postgres), **options)


def _kept(kind, make):
    """Return what `make` wrote, and call it only if a migration or a dependency has changed."""
    sources = ("agentconsole", "sessions", "interventions")
    files = sorted(path for each in sources for path in (ROOT / each).rglob("migrations/*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*files, ROOT / "uv.lock"]))
    folder = ROOT / ".pytest_cache" / "migrated"
    folder.mkdir(parents=True, exist_ok=True)
    kept = folder / f"{kind}-{django.__version__}-{digest.hexdigest()[:16]}"
    with (folder / f"{kind}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                make(Path(scratch)).rename(kept)
    return kept


def _make_sqlite(home):
    _migrate(home)
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return home / DATABASE_FILE


def _make_postgres(home):
    cluster = Postgres()
    try:
        cluster.start()
        _migrate(home, DATABASE_URL=cluster.url)
        cluster.stop()
        return shutil.copytree(cluster.folder / "data", home / "data")
    finally:
        cluster.remove()


def _migrate(home, **variables):
    env = without_inherited_settings() | {"AGENTCONSOLE_HOME": str(home), **variables}
    # Our own command would also tie the audit chain to this home's key.
    command = [sys.executable, ROOT / "manage.py", "migrate", "--skip-checks"]
    subprocess.run(command, env=env, cwd=home, check=True, stdout=subprocess.DEVNULL)
