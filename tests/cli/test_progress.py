"""Long commands, with a real pseudo-terminal or a pipe for their output."""

import os
import pty
from contextlib import redirect_stderr, redirect_stdout, suppress

import pytest

from agentconsole.cli import main
from agentconsole.runtime.loops import in_thread

ERASE_LINE = "\x1b[2K"


@pytest.fixture
def shown_by(db, tmp_path, monkeypatch):
    """Runs a command, and gives all that came out at the other end of a terminal or a pipe."""
    monkeypatch.chdir(tmp_path)
    for name in ("TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"TERM": "xterm", "COLUMNS": "100", "FORCE_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)

    def shown_by(command, connect=pty.openpty):
        far, near = connect()
        reading = in_thread(lambda: read_all(far))
        out = os.fdopen(near, "w", encoding="utf-8")
        with out, redirect_stdout(out), redirect_stderr(out):
            main(command.split(), standalone_mode=False)
        return reading.result(60)

    return shown_by


def read_all(descriptor):
    read = b""
    with suppress(OSError):  # how Linux says that a terminal has closed
        while chunk := os.read(descriptor, 65536):
            read += chunk
    os.close(descriptor)
    return read.decode()


@pytest.mark.parametrize(
    ("command", "last_stage", "left_on_screen"),
    [
        ("audit export -o log.csv", "Exporting", ""),
        ("audit verify", "Verifying", "The chain is whole: 0 entries."),
        ("backup copy.zip", "Compressing", "Wrote copy.zip."),
    ],
)
def test_a_terminal_gets_a_bar_that_is_then_erased(shown_by, command, last_stage, left_on_screen):
    drawn, _, left = shown_by(command).rpartition(ERASE_LINE)
    assert last_stage in drawn
    assert left.partition("\r\n")[0] == left_on_screen


def test_no_bar_is_drawn_over_an_export_to_the_terminal(shown_by):
    shown = shown_by("audit export")
    assert "audit.exported" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("command", ["audit export -o log.csv", "audit verify", "backup copy.zip"])
def test_a_pipe_gets_no_bar_even_where_colour_is_forced(shown_by, command):
    shown = shown_by(command, os.pipe)
    assert not shown.startswith("\n")
    assert "\x1b" not in shown
