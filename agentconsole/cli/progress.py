"""A progress bar for long commands. It shows only on a terminal, and never on standard output."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress(
    label: str, *, hidden: bool = False, in_logs: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with how much is done, and how much there is in all.

    With `in_logs`, a line for each tenth stands in for the bar where there is no terminal. The
    function must then be called for every step.
    """
    console = Console(stderr=True)
    # With FORCE_COLOR set, as in many CI jobs, rich takes a pipe for a terminal.
    if hidden or not (sys.stderr.isatty() and console.is_interactive):
        yield partial(_log_each_tenth, label) if in_logs else lambda done, total: None
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _log_each_tenth(label: str, done: int, total: int) -> None:
    if done * 10 // total > (done - 1) * 10 // total:
        print(f"{label}: {done:,} of {total:,}", file=sys.stderr, flush=True)
