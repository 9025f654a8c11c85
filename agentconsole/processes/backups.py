"""Backs up and restores the embedded store: one zip file with the database and its secret key."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import Error, connection

from agentconsole.core import clock, workers
from agentconsole.sdk.errors import SetupError
from agentconsole.settings.home import DATABASE_FILE, KEY_FILE

Report = Callable[[int, int], None]
Stage = Callable[[str], AbstractContextManager[Report]]  # shows a named part of the work

_PAGES_AT_ONCE = 2048
_BYTES_AT_ONCE = 2**20


def back_up(archive: Path, stage: Stage) -> None:
    """Write a backup. The archive appears whole or not at all, and only its owner can read it."""
    home = _embedded_home()
    if not (home / DATABASE_FILE).exists():
        raise SetupError(f"There is no database in {home}. Is AGENTCONSOLE_HOME right?")
    if archive.exists():
        raise SetupError(f"{archive} exists already. Choose another name.")
    with _scratch_in(archive.parent) as scratch:
        with stage("Copying") as report:
            _snapshot(home / DATABASE_FILE, scratch / DATABASE_FILE, report)
        draft = scratch / "archive"
        draft.touch(mode=0o600)
        with draft.open("wb") as file, stage("Compressing") as report:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
                _pack(scratch / DATABASE_FILE, packed, report)
                if not settings.CONFIG.secret_key:
                    packed.write(home / KEY_FILE, KEY_FILE)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(archive)


def restore(archive: Path, stage: Stage) -> Path | None:
    """Restore a backup. Return the folder to which the old store was moved, if there was one."""
    home = _embedded_home()
    _refuse_while_running(home)
    with _scratch_in(home) as scratch:
        _unpack(archive, scratch, stage)
        kept = _set_aside(home) if (home / DATABASE_FILE).exists() else None
        for path in sorted(scratch.iterdir(), key=lambda path: path.name != KEY_FILE):
            path.chmod(0o600)
            path.replace(home / path.name)
    return kept


def _embedded_home() -> Path:
    if connection.vendor != "sqlite":
        raise SetupError(
            "This is for the embedded store. For PostgreSQL use pg_dump and pg_restore, and keep "
            "the secret key with the dump."
        )
    home: Path = settings.CONFIG.home
    return home


def _snapshot(source: Path, target: Path, report: Report) -> None:
    with closing(sqlite3.connect(source, timeout=20)) as live:
        # An open read pins one moment. Without it, each write would start the copy over.
        live.execute("BEGIN")
        live.execute("SELECT count(*) FROM sqlite_master")
        with closing(sqlite3.connect(target)) as copy:
            live.backup(
                copy, pages=_PAGES_AT_ONCE, progress=lambda _, left, all: report(all - left, all)
            )


def _pack(path: Path, packed: zipfile.ZipFile, report: Report) -> None:
    with path.open("rb") as source, packed.open(path.name, "w", force_zip64=True) as target:
        _copy_stream(source, target, path.stat().st_size, report)


def _copy_stream(source: IO[bytes], target: IO[bytes], size: int, report: Report) -> None:
    while chunk := source.read(_BYTES_AT_ONCE):
        target.write(chunk)
        report(source.tell(), size)


def _unpack(archive: Path, folder: Path, stage: Stage) -> None:
    copy = folder / DATABASE_FILE
    try:
        with zipfile.ZipFile(archive) as packed, stage("Unpacking") as report:
            with packed.open(DATABASE_FILE) as source, copy.open("wb") as target:
                _copy_stream(source, target, packed.getinfo(DATABASE_FILE).file_size, report)
            if KEY_FILE in packed.namelist():
                packed.extract(KEY_FILE, folder)
        with stage("Checking"), closing(sqlite3.connect(copy)) as database, database:
            if (verdict := database.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            database.execute("DELETE FROM console_core_heartbeat")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, sqlite3.Error) as error:
        raise SetupError(
            f"{archive} is not a whole backup ({error}). Nothing was changed."
        ) from error


def _refuse_while_running(home: Path) -> None:
    if not (home / DATABASE_FILE).exists():
        return
    with suppress(Error), closing(connection):  # a broken database is a reason to restore
        if worker := workers.alive().first():
            raise SetupError(
                f"The console is running ({worker.name}). Stop it first. If it has just crashed, "
                "try again in 20 seconds."
            )


def _set_aside(home: Path) -> Path:
    kept = Path(tempfile.mkdtemp(prefix=f"replaced-{clock.now():%Y%m%d-%H%M%S}-", dir=home))
    if (home / KEY_FILE).exists():
        shutil.copy2(home / KEY_FILE, kept)
    for path in home.glob(f"{DATABASE_FILE}*"):
        path.rename(kept / path.name)
    return kept


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Make a temporary folder beside the result, so that moving it into place is one rename."""
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
            yield Path(scratch)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SetupError(f"Could not write the copy to {folder}: {cause}.") from error
