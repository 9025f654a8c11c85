"""Sub-agents: a child session for each task, whose answer is the result of its parent's call."""

from django.conf import settings

from agentconsole.sdk.operations import RunAgent
from sessions import registry
from sessions.calls import lifecycle, repeats, results
from sessions.calls.results import Result
from sessions.log.append import Log, locked_log
from sessions.log.events import (
    CallStarted,
    MessageReceived,
    TurnFinished,
    TurnRetried,
    WritesFlagged,
)
from sessions.models import Mode, Session, Status, title_from
from sessions.state import checkpoint
from sessions.state.calls import Call
from sessions.state.fold import State


def start_child(log: Log, state: State, call: Call, task: RunAgent) -> None:
    parent, deepest = log.session, settings.CONFIG.limits.agent_depth
    if refusal := _refusal(parent, task, deepest):
        lifecycle.finish(log, state, call, Result("error", refusal))
        return
    if call.child and _retry_child(log, call, call.child):
        return
    flagged = [
        *state.flagged_writes,
        *(repeats.unrecorded_writes(call.child) if call.child else ()),
    ]
    child = Session.objects.create(
        agent=task.agent,
        title=title_from(task.message),
        parent=parent,
        parent_call_id=call.id,
        root_id=parent.root_id or parent.id,
        depth=parent.depth + 1,
        mode=Mode.LIVE if parent.mode == Mode.GATEWAY else parent.mode,
        bounds=parent.bounds,
        **parent.inherited_columns(),
    )
    with locked_log(child.id) as child_log:
        if flagged:
            child_log.append(WritesFlagged(keys=tuple(flagged)))
        child_log.append(MessageReceived(text=task.message, author="agent", by=parent.agent))
    log.append(CallStarted(call_id=call.id, summary=child.title, child=str(child.id)))


def _retry_child(log: Log, call: Call, child_id: str) -> bool:
    """Retry a sub-agent's failed turn, and return False if it has not failed.

    A new session would not know what the failed one had already done.
    """
    if not log.session.children.filter(id=child_id, status=Status.FAILED).exists():
        return False
    with locked_log(child_id) as child:
        child.update(parent_call_id=call.id)
        child.append(TurnRetried(by=log.session.agent))
    log.append(CallStarted(call_id=call.id, summary=child.session.title, child=child_id))
    return True


def answer_parent(child: Session, finished: TurnFinished) -> None:
    if child.parent_id is None:
        return
    with locked_log(child.parent_id) as log:
        state = checkpoint.follow(log)
        call = state.calls.get(child.parent_call_id)
        if call is None or (state.turn and state.turn.ending):
            return
        if finished.reason in ("completed", "max_steps"):
            result = results.of_value(call, finished.text)
        else:
            result = Result(
                "error",
                f"{child.agent} did not finish ({finished.reason}), and may have done part of "
                f"the task. {finished.detail}".strip(),
            )
        lifecycle.finish(log, state, call, result)


def _refusal(parent: Session, task: RunAgent, deepest: int) -> str:
    if parent.depth >= deepest:
        return f"Not run: sub-agents may go {deepest} deep (AGENTCONSOLE_MAX_AGENT_DEPTH)."
    return "" if task.agent in registry.agents() else registry.explain_missing(task.agent)
