"""What is going on in a session. It holds the current step only, so it stays small."""

from dataclasses import dataclass, field, replace
from typing import Any

from agentconsole.sdk import jsontext
from sessions import events
from sessions.events import Event, TurnEnd
from sessions.state import circles
from sessions.state.calls import Call, Entry, Journal, slot_key


@dataclass
class Turn:
    number: int  # the `seq` at which it began
    message: str | None = None  # a workflow's input
    steps: int = 0
    tokens: int = 0
    answer: str | None = None
    ending: TurnEnd | None = None
    detail: str = ""
    recent: list[str] = field(default_factory=list)
    guard_id: str | None = None  # the open `loop_guard`
    rejections: dict[str, str] = field(default_factory=dict)  # comments, by `rejection_key`
    compactions: int = 0  # since the last reply
    overflowed: bool = False

    @property
    def workflow_id(self) -> str:
        return f"turn-{self.number}"

    def copy(self) -> "Turn":
        return replace(self, recent=list(self.recent), rejections=dict(self.rejections))

    def end(self, reason: TurnEnd, detail: str) -> None:
        if self.ending is None:
            self.ending, self.detail = reason, detail


@dataclass
class State:
    seq: int = 0
    turn: Turn | None = None
    failed_turn: Turn | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    journals: dict[str, Journal] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    unanswered: bool = False
    callbacks: dict[str, list[Any]] = field(default_factory=dict)
    taken_over_by: str = ""

    @property
    def wants_turn(self) -> bool:
        return bool(self.unread) and not self.taken_over_by

    @property
    def open_interrupts(self) -> set[str | None]:
        asked = {call.interrupt_id for call in self.calls.values() if call.status == "asked"}
        return asked | ({self.turn.guard_id} if self.turn and self.turn.guard_id else set())

    def copy(self) -> "State":
        """Applying events to it leaves this one as it is. What is never changed is shared."""
        return replace(
            self,
            turn=self.turn and self.turn.copy(),
            failed_turn=self.failed_turn and self.failed_turn.copy(),
            calls={key: replace(call) for key, call in self.calls.items()},
            journals={
                key: replace(journal, entries=dict(journal.entries))
                for key, journal in self.journals.items()
            },
            unread=list(self.unread),
            callbacks={name: list(values) for name, values in self.callbacks.items()},
        )

    def children(self, call: Call) -> list[Call]:
        return [each for each in self.calls.values() if each.parent == call.id]

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        self._follow_conversation(event)
        self._follow_calls(event)
        if self.turn:
            self._follow_turn(self.turn, event.payload)

    def _follow_conversation(self, event: Event) -> None:
        match payload := event.payload:
            case events.MessageReceived():
                self.unread.append(payload.text)
                self.unanswered = True
            case events.MessagesRead():
                self.unread = []
            case events.TurnStarted():
                if self.failed_turn:
                    self._drop_journal(self.failed_turn.workflow_id)
                self._open(Turn(event.seq, "\n\n".join(self.unread) if payload.workflow else None))
                self.unread = []
            case events.TurnRetried() if self.failed_turn:
                self._retry(self.failed_turn)
            case events.StopRequested():
                if self.turn is None and self.wants_turn:  # its sender awaits a turn's end
                    self._open(Turn(event.seq))
                if not self.taken_over_by:
                    self.unread = []
                for call in self.calls.values():
                    call.insisted = False
            case events.TurnFinished():
                self._close(payload)
            case events.ConversationTakenOver():
                self.taken_over_by = payload.by
            case events.ConversationHandedBack():
                self.taken_over_by = ""
                if self.unanswered and not self.unread:
                    self.unread = [payload.note]
            case events.CallbackReceived():
                self.callbacks.setdefault(payload.name, []).append(payload.value)
            case events.SessionForked():
                self._fork(payload)

    def _follow_turn(self, turn: Turn, payload: events.Payload) -> None:
        match payload:
            case events.AgentReplied(by="", partial=False):
                turn.steps += 1
                turn.tokens += payload.usage.total
                turn.compactions, turn.overflowed = 0, False
                if payload.calls:
                    turn.recent.append(circles.signature(payload.calls))
                    del turn.recent[: -circles.STEPS_TO_REMEMBER]
                else:
                    turn.answer = payload.text
            case events.MessagesRead():
                turn.recent = []
            case events.ModelUsed():
                turn.tokens += payload.usage.total
            case events.ContextCompacted():
                turn.tokens += payload.usage.total
                turn.compactions += 1
                turn.overflowed = payload.overflowed
            case events.StopRequested():
                verb = "Stopped" if payload.reason == "cancelled" else "Interrupted"
                turn.end(payload.reason, f"{verb} by {payload.by}." if payload.by else "")
            case events.TurnAborted():
                turn.end(payload.reason, payload.detail)
            case events.CallFinished() if payload.call_id == turn.workflow_id:
                if payload.outcome == "ok":
                    turn.answer = payload.result
                else:
                    turn.end("failed", payload.result)
            case events.InterruptOpened(kind="loop_guard"):
                turn.guard_id = payload.interrupt_id
            case events.InterruptResolved() if payload.interrupt_id == turn.guard_id:
                turn.guard_id, turn.recent = None, []
                if payload.outcome in ("rejected", "expired"):
                    turn.end("cancelled", "Ended because the agent was going in circles.")

    def _follow_calls(self, event: Event) -> None:
        match payload := event.payload:
            case events.AgentReplied() if self.turn:
                for each in payload.calls:
                    self.calls[each.id] = Call(
                        each.id,
                        "tool",
                        each.tool,
                        self.turn.number,
                        model=payload.model,
                        written=each.arguments,
                        truncated=payload.truncated,
                    )
            case events.CallRequested():
                self._request(payload)
            case events.CallStarted() if call := self.calls.get(payload.call_id):
                call.status, call.attempt, call.effect = "running", event.seq, payload.effect
                call.args = call.args if payload.args is None else payload.args
                call.summary, call.secret = payload.summary, payload.secret
                call.rule, call.child = payload.rule, payload.child
                call.tool_version = payload.tool_version
            case events.CallPaused() if call := self.calls.get(payload.call_id):
                call.status, call.waiting_on = "paused", payload.on
            case events.CallFinished() if call := self.calls.get(payload.call_id):
                self._finish(call, payload)
            case events.InterruptOpened() if call := self.calls.get(payload.call_id or ""):
                call.status, call.resolution = "asked", None
                call.interrupt_id, call.interrupt_kind = payload.interrupt_id, payload.kind
                call.doubted |= payload.kind == "unknown_outcome"
                if payload.kind == "approval":
                    call.args, call.tool_version = payload.args, payload.tool_version
                    if call.change_comment is None:
                        call.proposed = payload.args
            case events.InterruptResolved():
                for call in self.calls.values():
                    if call.status == "asked" and call.interrupt_id == payload.interrupt_id:
                        self._resolve(call, payload)

    def _open(self, turn: Turn) -> None:
        self.turn, self.failed_turn = turn, None
        if turn.message is not None:
            self.calls[turn.workflow_id] = Call(turn.workflow_id, "workflow", "", turn.number)

    def _close(self, finished: events.TurnFinished) -> None:
        if finished.reason in ("completed", "max_steps"):
            self.unanswered = bool(self.unread)
        if finished.by or self.turn is None:
            return
        if finished.reason == "failed":
            self.failed_turn = self.turn
        else:
            self._drop_journal(self.turn.workflow_id)
        self.turn = None

    def _retry(self, turn: Turn) -> None:
        turn.ending, turn.detail, turn.compactions, turn.overflowed = None, "", 0, False
        self._void_the_cause(turn.workflow_id)
        self._open(turn)

    def _void_the_cause(self, call_id: str) -> None:
        journal = self.journals.get(call_id, Journal())
        cause = journal.entries.get(journal.last_finished)
        if cause and cause.result and cause.result.outcome in ("error", "crashed", "timeout"):
            journal.entries[journal.last_finished] = replace(cause, retried=True)
            self._void_the_cause(cause.call_id)

    def _fork(self, forked: events.SessionForked) -> None:
        self.taken_over_by = ""
        for call in self.calls.values():
            if call.kind == "workflow":
                call.status = "pending"
            else:
                call.forked = not forked.rehearsal or call.status == "running"
        if not forked.rehearsal:  # an answer may have been someone's approval
            for journal in self.journals.values():
                journal.entries = {k: e for k, e in journal.entries.items() if e.kind != "ask"}

    def _request(self, new: events.CallRequested) -> None:
        slot = slot_key(new.kind, new.name, new.occurrence)
        entries = self.journals.setdefault(new.parent_id, Journal()).entries
        if slot in entries and (earlier := self.calls.get(entries[slot].call_id)):
            earlier.superseded = True
        elif slot in entries:
            self._pass_on_journal(entries[slot].call_id, new.call_id)
        entries[slot] = Entry(new.call_id, new.kind, new.fingerprint)
        self.calls[new.call_id] = Call(
            new.call_id,
            new.kind,
            new.name,
            self.calls[new.parent_id].turn,
            parent=new.parent_id,
            slot=slot,
            ref=new.ref,
            effect=new.effect,
            args=new.args,
            secret=new.secret,
        )

    def _resolve(self, call: Call, resolved: events.InterruptResolved) -> None:
        call.resolution = resolved
        runs = resolved.outcome == "approved" and call.interrupt_kind != "hand_over"
        call.status = "pending" if runs and call.kind in ("tool", "step") else "settled"
        if runs and call.interrupt_kind == "unknown_outcome":
            call.insisted = call.kind == "tool"
        if runs and resolved.args is not None:
            call.args, call.change_comment = resolved.args, resolved.comment
        if resolved.outcome == "rejected" and call.interrupt_kind == "approval" and self.turn:
            self.turn.rejections[rejection_key(call.name, call.proposed)] = resolved.comment

    def _finish(self, call: Call, finished: events.CallFinished) -> None:
        del self.calls[call.id]
        may_be_entered_again = call.kind == "workflow" or (
            call.kind == "step" and finished.outcome != "ok" and call.parent in self.journals
        )
        if not may_be_entered_again:
            self._drop_journal(call.id)
        if call.kind == "receive" and finished.outcome == "ok":
            self.callbacks[call.name].pop(0)
        journal = self.journals.get(call.parent)
        entry = journal.entries.get(call.slot) if journal else None
        if journal and entry and entry.call_id == call.id:
            journal.entries[call.slot] = replace(entry, result=finished)
            if finished.outcome != "cancelled":
                journal.last_finished = call.slot

    def _pass_on_journal(self, old_id: str, new_id: str) -> None:
        """A step that is made afresh must not repeat what had finished inside it."""
        if journal := self.journals.pop(old_id, None):
            self.journals[new_id] = journal
            for call in self.calls.values():
                if call.parent == old_id:
                    call.parent = new_id

    def _drop_journal(self, call_id: str) -> None:
        for entry in self.journals.pop(call_id, Journal()).entries.values():
            if entry.result:
                self._drop_journal(entry.call_id)


def rejection_key(tool: str, args: Any) -> str:
    return jsontext.digest([tool, args])
