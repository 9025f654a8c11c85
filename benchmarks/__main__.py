"""Prints each row as it is measured, and last of all how many targets were met."""

import argparse
import tempfile
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from benchmarks.rows import inboxes, scale, search, steps, timeline, turns
from benchmarks.stacks import new_stack
from tests.harness.programs import free_port

GROUPS = {
    "steps": steps,
    "scale": scale,
    "turns": turns,
    "inboxes": inboxes,
    "timeline": timeline,
    "search": search,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--plot", type=Path, help="write the cost of a step by its number, as SVG")
    options = parser.parse_args()
    rows = []
    # It is drawn only between measurements, since the peers run in this process.
    bar = Progress(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    done = bar.add_task("Starting", total=len(options.only))
    with bar, tempfile.TemporaryDirectory(prefix="agentconsole-bench-") as options.folder:
        options.model_port = free_port()
        with new_stack(options) as stack:
            for name in options.only:
                bar.update(done, description=f"Measuring {name}", refresh=True)
                for row in GROUPS[name].measure(stack, options):
                    bar.update(done, visible=False, refresh=True)
                    print(row, flush=True)
                    bar.update(done, visible=True, refresh=True)
                    rows.append(row)
                bar.advance(done)
    print(f"{sum(row.is_met for row in rows)} of {len(rows)} targets met")


main()
