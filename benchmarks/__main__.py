"""Measures the console, and prints each table as Markdown for docs/explanation/performance.md."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rows import approvals, floods, inboxes, scale, search, steps, timeline, turns
from benchmarks.stacks import new_stack, unpack
from tests.harness.programs import free_port

GROUPS = {
    "approvals": approvals,
    "steps": steps,
    "floods": floods,
    "scale": scale,
    "turns": turns,
    "inboxes": inboxes,
    "timeline": timeline,
    "search": search,
}
USUAL = [name for name in GROUPS if name != "search"]  # filling its databases takes minutes


def main():
    options = _options()
    with ExitStack() as running:
        options.folder = running.enter_context(
            tempfile.TemporaryDirectory(prefix="agentconsole-bench-")
        )
        options.model_port = free_port()
        options.earlier = options.against and unpack(options.against, options.folder)
        stack = running.enter_context(new_stack(options))
        for number, name in enumerate(options.only, 1):
            print(f"Measuring {name} ({number} of {len(options.only)})", file=sys.stderr)
            began = time.monotonic()
            for row in GROUPS[name].measure(stack, options):
                print(row, flush=True)
            print(f"Measured {name} in {time.monotonic() - began:.0f} s", file=sys.stderr)


def _options():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=USUAL)
    parser.add_argument(
        "--against", metavar="COMMIT", help="also run this commit in approvals, steps and floods"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--size", type=float, default=1, help="scale the data and the load; try 0.02 for a trial"
    )
    parser.add_argument("--plot", type=Path, help="write the cost of a step by its number, as SVG")
    options = parser.parse_args()
    if options.rounds < 1 or options.size <= 0:
        parser.error("--rounds and --size must be above 0")
    if options.plot and options.size != 1:
        parser.error("--plot needs the full --size")
    options.sized = lambda count, least=2: max(round(count * options.size), least)
    return options


main()
