"""Runs the chaos suite, after showing that its checker notices a missing safeguard."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.run import run, schedule
from tests.chaos.traffic import long_work

# The fault that each safeguard is there for, and the words in which its absence must show.
PROOFS = {
    "started": ("kill_workers", ("ran 2 times",)),
    "fence": ("freeze_worker", ("ran 2 times", "was lost")),
    "reservations": ("kill_worker", ("passed its budget",)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=200, help="0 runs only the proofs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-proofs", action="store_true", help="leave every safeguard in")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="agentconsole-chaos-"))
    print(f"Logs and the ledger are in {folder}, which is removed after a pass.")
    proofs = [] if options.no_proofs else [prove(folder, name, options.seed) for name in PROOFS]
    if passed := all([*proofs, not options.faults or survive(folder, options)]):
        shutil.rmtree(folder)
    print("PASS" if passed else "FAIL")
    return 0 if passed else 1


def prove(folder, safeguard, seed):
    fault, signs = PROOFS[safeguard]
    faults = [(fault, {})] * 3
    problems, _ = run(
        folder / safeguard, sessions=36, faults=faults, seed=seed, work=long_work, without=safeguard
    )
    found = [problem for problem in problems if any(sign in problem for sign in signs)]
    print(f"Without {safeguard!r} the checker found {len(found)} breaches, such as {found[:2]}")
    return bool(found)


def survive(folder, options):
    began = time.monotonic()
    faults = schedule(options.faults, random.Random(options.seed), long_outages=options.faults > 20)
    problems, counts = run(
        folder / "run", sessions=options.sessions, faults=faults, seed=options.seed
    )
    print(*problems[:30], sep="\n")
    figures = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    minutes = (time.monotonic() - began) / 60
    print(f"{len(faults)} faults in {minutes:.0f} min: {figures}; {len(problems)} problems")
    return not problems


sys.exit(main())
