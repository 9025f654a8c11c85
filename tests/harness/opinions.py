"""A second opinion for the agent of the `queue` fixture."""

import json

import pytest

from agentconsole.core import jobs
from agentconsole.providers import ScriptedModel
from interventions.quality.second_opinion.costs import COUNT_COST
from interventions.quality.second_opinion.job import SECOND_OPINION


def answer(verdict, reason="That is what the customer asked for.", **more):
    return json.dumps({"reason": reason, "verdict": verdict, **more})


class Second:
    def __init__(self, queue):
        self._console = queue.console
        self.reply = answer("approve")
        self.model = queue.agent.second_opinion = ScriptedModel(lambda _: self.reply, name="second")

    def says(self, verdict, *reason, **more):
        """Give this answer to every call that waits for one."""
        self.replies(answer(verdict, *reason, **more))

    def replies(self, reply):
        self.reply = reply
        jobs.run_due(SECOND_OPINION)
        self._console.settle()
        jobs.run_due(COUNT_COST)

    @property
    def prompt(self):
        return self.model.requests[-1].messages[0].text


@pytest.fixture
def second(queue):
    return Second(queue)
