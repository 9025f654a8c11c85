"""Makes random moves on generated programs, and exits: `one_process FILE MOVES SEED...`.

FILE carries the programs' sessions and ledgers from one process to the next.
"""

import json
import logging
import random
import sys
from pathlib import Path

import django

django.setup()

from agentconsole.testing import open_console  # noqa: E402
from agentconsole.testing.runs import Run  # noqa: E402
from sessions import actions  # noqa: E402
from tests.sessions.replay import programs  # noqa: E402

POLICIES = ["rule = []", '[[rule]]\nname = "all"\nthen = "allow"\n']


class Player:
    def __init__(self, console, seed, saved, folder):
        self.console, self.folder = console, folder
        self.world = programs.World(saved.get("ledger", ()), saved.get("broken", ()))
        self.message, self.moves = saved.get("message", "first"), saved.get("moves", [])
        self.random = random.Random(f"{seed} {len(self.moves)}")
        program = programs.build(seed, self.world)
        console.add(program)
        self.run = Run(console, saved["id"]) if saved else console.start(program, self.message)

    @property
    def is_done(self):
        return self.run.status != "failed" and not self.run.requests

    def move(self, *, may_disturb):
        moves = {self.go_on: 12, self.change_policy: 1, self.fork: 1, self.preempt: 0.5}
        move = self.random.choices(list(moves), list(moves.values()))[0]
        self.moves.append((move if may_disturb else self.go_on)())

    def go_on(self):
        if not self.run.requests:
            actions.retry(self.run.id, by=self.console.starter)
            self.console.settle()
            return "retry"
        request = self.random.choice(self.run.requests)
        if request.kind == "unknown_outcome" and request.tool in self.world.ledger:
            request.answer(request.tool)
        elif request.kind == "question":
            is_ours = request.code == "question"
            request.answer(programs.answer_to(request.summary) if is_ours else "Go on")
        else:
            request.approve()
        return request.code

    def change_policy(self):
        file = self.folder / "policy.toml"
        file.write_text(self.random.choice(POLICIES))
        self.console.load_policy(file)
        return "policy"

    def fork(self):
        self.run = Run(self.console, actions.fork(self.run.id, by=self.console.starter).id)
        self.console.settle()
        return "fork"

    def preempt(self):
        self.message = f"message {len(self.moves)}"
        self.run.send(self.message, if_busy="preempt")
        return "preempt"

    def saved(self):
        return {
            "id": str(self.run.id),
            "ledger": self.world.ledger,
            "broken": sorted(self.world.broken),
            "message": self.message,
            "moves": self.moves,
            "answer": self.run.error or self.run.answer,
        }


def main(file, moves, seeds):
    logging.disable(logging.WARNING)
    saved = json.loads(file.read_text()) if file.exists() else {}
    with open_console(own_database=False) as console:
        for seed in seeds:
            player = Player(console, seed, saved.get(str(seed), {}), file.parent)
            for _ in range(moves or 300):
                if not player.is_done:
                    player.move(may_disturb=bool(moves))
            saved[str(seed)] = player.saved()
    file.write_text(json.dumps(saved))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), list(map(int, sys.argv[3:])))
