"""Prints each row as it is measured, and last of all how many targets were met."""

import argparse
import tempfile
from pathlib import Path

from agentconsole.cli.progress import progress
from benchmarks.rows import inboxes, scale, steps, timeline, turns
from benchmarks.stacks import new_stack
from tests.harness.programs import free_port

GROUPS = {"steps": steps, "scale": scale, "turns": turns, "inboxes": inboxes, "timeline": timeline}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--plot", type=Path, help="write the cost of a step by its number, as SVG")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory(prefix="agentconsole-bench-") as options.folder:
        options.model_port = free_port()
        with new_stack(options) as stack:
            for number, name in enumerate(options.only, start=1):
                label = f"Measuring {name} ({number} of {len(options.only)})"
                with progress(label):
                    found = list(GROUPS[name].measure(stack, options))
                print(*found, sep="\n", flush=True)
                rows += found
    print(f"{sum(row.is_met for row in rows)} of {len(rows)} targets met")


main()
