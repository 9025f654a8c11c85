"""An allow rule with `second_opinion` asks a person unless the agent's second model agrees."""

from contextlib import suppress

from agentconsole.sdk.agent import Agent, OutsideAgent
from agentconsole.sdk.errors import SetupError
from interventions.policy.terms import Terms
from sessions import registry

CODE = "second_opinion"


def agent_with_opinion(name: str) -> Agent | OutsideAgent | None:
    """Return the agent of this name, if it has a second opinion."""
    with suppress(SetupError):  # people can still decide while the agents' modules fail to load
        agent = registry.agents().get(name) or registry.outside_agents().get(name)
        return agent if agent and agent.second_opinion else None
    return None


def no_model(agent: str) -> str:
    return f"The agent {agent} has no second model."


def terms_without_agreement(rule: str, why: str) -> Terms:
    """The terms name the rule, so that no permission for the session can stand in for a person."""
    reason = f"The rule {rule} allows this only if a second opinion agrees. {why}"
    return Terms(code=CODE, reason=reason, rules=(rule,))
