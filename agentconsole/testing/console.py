"""The console inside a test. Each action returns once every session is idle or waiting."""

import copy
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.core import clock, jobs
from agentconsole.core.problems import NotFound
from agentconsole.providers.scripted import Entry, Responder, ScriptedModel
from agentconsole.runtime import jsontext
from agentconsole.sdk.agent import Agent
from agentconsole.sdk.context import Customer
from agentconsole.sdk.evidence import File
from agentconsole.sdk.model import ModelError
from agentconsole.testing.runs import Run
from interventions.policy import changes, files
from interventions.quality.second_opinion.costs import COUNT_COST
from interventions.quality.second_opinion.job import SECOND_OPINION
from interventions.quality.second_opinion.models import Verdict
from sessions import actions, registry
from sessions.runner import Worker, lease

Script = Sequence[Entry] | Responder

_SETTLING_SECONDS = 60
_MAX_AT_ONCE = 100


class Console:
    def __init__(self, real_models: bool) -> None:
        self._real_models = real_models
        self._agents: dict[str, Agent] = {}
        self._former_agents = dict(registry.agents())
        self._former_offset = clock.offset
        self._worker = Worker()
        self._worker.start(sweeps=False)

    def add(self, agent: Agent) -> None:
        """Register copies of an agent and its sub-agents: the originals stay as they are."""
        if agent.name in self._agents:
            return
        own = self._agents[agent.name] = copy.copy(agent)
        own.sub_agents = []
        if not (self._real_models or isinstance(agent.model, ScriptedModel)):
            missing = ModelError(f"{agent.name} has no script. Give it one with console.script.")
            own.model = ScriptedModel(lambda request: missing)
        second = agent.second_opinion
        if second and not (self._real_models or isinstance(second, ScriptedModel)):
            unset = ModelError("It has no script. Give it one with console.second_opinion.")
            own.second_opinion = ScriptedModel(lambda request: unset)
        registry.register(own)
        for child in agent.sub_agents:
            self.add(child)

    def script(self, agent: Agent, script: Script) -> ScriptedModel:
        """Replace an agent's model with a script. The result's `requests` has what it was sent."""
        self.add(agent)
        model = self._agents[agent.name].model = ScriptedModel(script)
        return model

    def second_opinion(
        self, agent: Agent, verdict: str, reason: str = "The test says so.", **change: Any
    ) -> ScriptedModel:
        """Have an agent's second model give this verdict on every call from now on.

        With `modify`, `change` holds the new arguments. The result's `requests` has what it read.
        """
        if verdict not in Verdict.values:
            raise ValueError(f"The verdict must be one of {', '.join(Verdict.values)}.")
        self.add(agent)
        said = {"reason": reason, "verdict": verdict, "change": to_jsonable_python(change)}
        model = self._agents[agent.name].second_opinion = ScriptedModel([jsontext.dumps(said)])
        return model

    def load_policy(self, path: str | Path) -> None:
        """Load a policy file, with the same checks as `agentconsole policy load`."""
        changes.save(files.read_rules(Path(path).read_bytes()), by="test")

    def add_person(
        self, name: str, role: str = Role.OPERATOR, *, skills: Sequence[str] = (), **attributes: Any
    ) -> None:
        """Add a person with skills, attributes or a role. Any other name is a plain operator."""
        people.add_person(name, role, skills=skills, attributes=attributes)

    def start(
        self,
        agent: Agent,
        message: str,
        *,
        script: Script | None = None,
        customer: Customer | str | None = None,
        metadata: Mapping[str, Any] | None = None,
        files: Sequence[File] = (),
    ) -> Run:
        self.add(agent)
        if script is not None:
            self.script(agent, script)
        about = Customer(customer) if isinstance(customer, str) else customer
        session = actions.start_session(
            agent.name, message, by=self.starter, customer=about, metadata=metadata, files=files
        )
        self.settle()
        return Run(self, session.id)

    def advance(self, **duration: float) -> None:
        """Move the clock, as in `advance(minutes=15)`, and let the deadlines fire."""
        clock.offset += timedelta(**duration)
        for run in self._worker.sweep():
            run.result(_SETTLING_SECONDS)
        self.settle()

    def set_time(self, moment: datetime | str) -> None:
        """Set the clock, as in `set_time("2030-01-31T09:00+01:00")`. It runs on from there."""
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        if moment.tzinfo is None:
            raise ValueError("Give the time with its zone, as in 2030-01-31T09:00+01:00.")
        self.advance(seconds=(moment - clock.now()).total_seconds())

    def settle(self) -> None:
        deadline = time.monotonic() + _SETTLING_SECONDS
        while time.monotonic() < deadline:
            runs = [self._worker.submit(each) for each in lease.due_and_unleased(_MAX_AT_ONCE)]
            for run in runs:
                run.result(_SETTLING_SECONDS)
            if not runs:
                jobs.run_due(SECOND_OPINION, COUNT_COST)
                if not lease.due_and_unleased(1):
                    return
        raise TimeoutError(f"The agents were still busy after {_SETTLING_SECONDS} seconds.")

    @property
    def starter(self) -> Person:
        return self.person("test", Role.SERVICE)

    def person(self, name: str, role: str = Role.OPERATOR) -> Person:
        try:
            return people.find_person(name)
        except NotFound:
            return people.add_person(name, role)

    def close(self) -> None:
        self._worker.drain(10)
        clock.offset = self._former_offset
        for name in self._agents:
            registry.unregister(name)
        for agent in self._former_agents.values():
            registry.register(agent)
