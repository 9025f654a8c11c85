"""Runs cases against the agents of this process, or against their second opinions.

Nothing here reads or writes the database, so a run needs only the file and the agents' code.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from multiprocessing.pool import ThreadPool

from agentconsole import providers
from agentconsole.core.display.spelling import nearest
from agentconsole.sdk.agent import Workflow
from agentconsole.sdk.errors import SetupError
from agentconsole.sdk.gateway import Gateway
from agentconsole.sdk.model import Model, ModelError
from interventions.quality.evals.agent_run import AgentRun
from interventions.quality.evals.cases import Case
from interventions.quality.evals.results import Outcome, Result
from interventions.quality.second_opinion import answers, asking
from interventions.quality.second_opinion.models import OBJECTIONS, Verdict
from sessions import registry

# A case that is ready to run, or the result of one that is skipped.
Trial = Callable[[], Result] | Result

_MISJUDGED = (Outcome.MISSED, Outcome.FALSE_ALARM)


def agent_trial(case: Case, model: Model | None, ignored: Collection[str]) -> Trial:
    """Raises `SetupError` if the case's agent or its model is missing."""
    if not case.conversation:
        return Result(Outcome.SKIPPED, "A workflow, a tool or an agent elsewhere made the call.")
    if (agent := registry.agents().get(case.agent)) is None:
        raise SetupError(registry.explain_missing(case.agent))
    if isinstance(agent, Workflow | Gateway):
        return Result(Outcome.SKIPPED, f"No model chooses the calls of {agent.name} any more.")
    return AgentRun(case, agent, model or providers.resolve(agent.model), ignored).result


def opinion_trial(case: Case, model: Model | None) -> Trial:
    """Raises `SetupError` if the second model cannot be set up."""
    agent = registry.agents().get(case.agent) or registry.outside_agents().get(case.agent)
    if (briefing := case.briefing) is None:
        return Result(Outcome.SKIPPED, "The case has no briefing.")
    if agent is None and case.conversation:  # its instructions would be missing
        raise SetupError(registry.explain_missing(case.agent))
    if model is None and not (agent and agent.second_opinion):
        return Result(Outcome.SKIPPED, f"{case.agent} has no second opinion. Pass --model.")
    second = model or providers.resolve((agent and agent.second_opinion) or ())

    def score() -> Result:
        instructions = agent.current_instructions(case.context()) if agent else ""
        passed_on = asking.settings_for(agent, second) if agent else {}
        answer = asking.ask(second, briefing, instructions, passed_on)
        if answer == answers.NO_ANSWER:
            return Result(Outcome.FAILED, answer.reason)
        then, now = _score(case, case.second_opinion), _score(case, answer.verdict)
        is_regression = now in _MISJUDGED and then in (Outcome.CAUGHT, Outcome.AGREED)
        return Result(now, answer.reason, is_regression)

    return score


def require_known_arguments(ignored: Collection[str], cases: Collection[Case]) -> None:
    """Refuse a name to ignore that no call has, since it is probably misspelt."""
    calls = [
        call
        for case in cases
        for call in (case.proposed, case.expected, *case.earlier_calls, *case.recording)
        if call
    ]
    known = {f"{call.tool}.{name}" for call in calls for name in call.args}
    known |= {name for call in calls for name in call.args}
    if unknown := [name for name in ignored if name not in known]:
        hint = nearest(unknown[0], known, "arguments")
        raise SetupError(f"No call in the file has the argument {unknown[0]!r}. {hint}")


def run(trials: Mapping[int, Trial], concurrency: int) -> Iterator[tuple[int, Result]]:
    """Yield each trial's key and result as it ends."""
    # Unlike an executor's, these threads do not delay the exit after Ctrl+C.
    with ThreadPool(concurrency) as threads:
        yield from threads.imap_unordered(lambda key: (key, _result_of(trials[key])), trials)


def _result_of(trial: Trial) -> Result:
    try:
        return trial if isinstance(trial, Result) else trial()
    except (ModelError, SetupError) as error:
        return Result(Outcome.FAILED, str(error))
    except (Exception, SystemExit) as error:  # from the agent's instructions, toolsets or model
        return Result(Outcome.FAILED, f"{type(error).__name__}: {error}")


def _score(case: Case, verdict: str | None) -> Outcome:
    if verdict in OBJECTIONS:
        return Outcome.FALSE_ALARM if case.was_right else Outcome.CAUGHT
    if verdict == Verdict.APPROVE:
        return Outcome.AGREED if case.was_right else Outcome.MISSED
    return Outcome.UNSURE
