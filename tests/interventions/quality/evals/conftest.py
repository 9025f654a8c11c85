import json

import pytest

from agentconsole.providers import ScriptedModel


class Evals:
    def __init__(self, visitors, file):
        self._command, self.file = visitors.command, file

    def export(self, *options):
        done = self._command("eval", "export", "--output", self.file, *options)
        assert done.exit_code == 0, done.output
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def run(self, *options):
        return self._command("eval", "run", self.file, *options)

    def run_as(self, agent, script, *options):
        agent.model = ScriptedModel(script)
        return self.run(*options)


@pytest.fixture
def evals(visitors, tmp_path):
    return Evals(visitors, tmp_path / "cases.jsonl")
