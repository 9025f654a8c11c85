"""Generated workflows do what a plain run does, across restarts, retries, forks and preempts.

`PROGRAM_SEEDS=100-400` tries more of them.
"""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.harness import migrated
from tests.harness.programs import without_inherited_settings
from tests.sessions.replay import programs

SEEDS = range(*map(int, os.environ.get("PROGRAM_SEEDS", "0-14").split("-")))
MOVES_BY_PROCESS = [2, 3, 3, 0]  # the last goes on to the end


def play(folder):
    file = folder / "programs.json"
    migrated.copy_sqlite(folder)
    for hash_seed, moves in enumerate(MOVES_BY_PROCESS, 1):
        env = without_inherited_settings() | {
            "AGENTCONSOLE_HOME": str(folder),
            "DJANGO_SETTINGS_MODULE": "agentconsole.settings",
            "PYTHONHASHSEED": str(hash_seed),
        }
        script = ["-m", "tests.sessions.replay.one_process", file, str(moves), *map(str, SEEDS)]
        subprocess.run([sys.executable, *script], env=env, check=True)
    return json.loads(file.read_text())


def faults(seed, played):
    message, ledger = played["message"], Counter(played["ledger"])
    answer, expected = programs.run_plainly(seed, message)
    if repeated := [label for label, count in ledger.items() if count > 1]:
        yield f"ran twice: {repeated}"
    # A turn that was preempted has done a part of its own writes.
    if different := {label for label in ledger if label.startswith(message)} ^ set(expected):
        yield f"missing or extra: {sorted(different)}"
    if played["answer"] != json.dumps(answer, separators=(",", ":")):
        yield f"wrong answer: {played['answer']}"


@pytest.mark.timeout(60 + 10 * len(SEEDS))
def test_a_generated_program_has_the_ledger_and_the_answer_of_a_plain_run(tmp_path):
    played = play(tmp_path)
    found = {seed: list(faults(seed, played[str(seed)])) for seed in SEEDS}
    assert {seed: each for seed, each in found.items() if each} == {}
    moves = {move for each in played.values() for move in each["moves"]}
    assert moves >= {"question", "needs_approval", "unknown_outcome", "retry", "fork", "preempt"}
