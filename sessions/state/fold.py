"""Folds the log into a session's state. It holds only the current step, so it stays small."""

from dataclasses import dataclass, field, replace
from typing import Any

from agentconsole.runtime import jsontext
from sessions.log import events
from sessions.log.events import Event, TurnEnd
from sessions.state import loop_detection, write_keys
from sessions.state.calls import Call, Entry, Journal, slot_key

_PROGRESS_EVENTS = (events.AgentReplied, events.CallStarted, events.TurnFinished)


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
    flagged_writes: tuple[str, ...] = ()  # see `repeats`
    has_delegated: bool = False
    lacks_code_since: float | None = None  # a timestamp, while no worker has made progress

    @property
    def wants_turn(self) -> bool:
        return bool(self.unread) and not self.taken_over_by

    @property
    def open_interrupts(self) -> set[str | None]:
        asked = {call.interrupt_id for call in self.calls.values() if call.status == "asked"}
        return asked | ({self.turn.guard_id} if self.turn and self.turn.guard_id else set())

    @property
    def awaits_approval(self) -> bool:
        return any(each.status == "asked" and each.kind == "tool" for each in self.calls.values())

    def copy(self) -> "State":
        """Return a copy that events can be applied to. Parts that never change are shared."""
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

    def is_resumed_by_a_fork(self, call: Call) -> bool:
        """Return True for a workflow's unfinished write, which a fork finds in its journal."""
        turn = self.turn or self.failed_turn
        in_workflow = turn is not None and turn.message is not None and call.turn == turn.number
        return (
            in_workflow
            and call.effect == "write"
            and bool(call.attempt or call.had_unknown_outcome)
        )

    def apply(self, event: Event) -> None:
        self.seq = event.seq
        self._follow_conversation(event)
        self._follow_calls(event)
        if isinstance(event.payload, _PROGRESS_EVENTS):
            self.lacks_code_since = None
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
                # whoever sent the message expects a turn to end
                if self.turn is None and self.wants_turn:
                    self._open(Turn(event.seq))
                if not self.taken_over_by:
                    self.unread = []
                for call in self.calls.values():
                    call.rerun_approved, call.is_stopped = False, not call.has_turn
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
            case events.WritesFlagged():
                self.flagged_writes += payload.keys
            case events.SessionHeld(needs_code=True):
                self.lacks_code_since = self.lacks_code_since or event.at.timestamp()

    def _follow_turn(self, turn: Turn, payload: events.Payload) -> None:
        match payload:
            case events.AgentReplied(by="", partial=False):
                turn.steps += 1
                turn.tokens += payload.usage.total
                turn.compactions, turn.overflowed = 0, False
                if payload.calls:
                    turn.recent.append(loop_detection.signature(payload.calls))
                    del turn.recent[: -loop_detection.STEPS_TO_REMEMBER]
                else:
                    turn.answer = payload.text
            case events.MessagesRead():
                turn.recent = []
            case events.ModelUsed(for_second_opinion=False):  # advice must not end a turn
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
            case events.AgentReplied():
                for each in payload.calls:
                    self.calls[each.id] = Call(
                        each.id,
                        "tool",
                        each.tool,
                        self.turn.number if self.turn else 0,  # see `has_turn`
                        seq=event.seq,
                        model=payload.model,
                        written=each.arguments,
                        truncated=payload.truncated,
                    )
            case events.CallRequested():
                self._request(payload, event.seq)
            case events.CallStarted() if call := self.calls.get(payload.call_id):
                call.status, call.attempt, call.effect = "running", event.seq, payload.effect
                call.args = call.args if payload.args is None else payload.args
                call.summary, call.secret = payload.summary, payload.secret
                call.rule, call.child = payload.rule, payload.child
                call.tool_version, call.facts = payload.tool_version, payload.facts
                self.has_delegated |= bool(payload.child)
                if payload.effect != "read" or payload.child:
                    self._note_write(call)
            case events.CallPaused() if call := self.calls.get(payload.call_id):
                call.status, call.waiting_on = "paused", payload.on
            case events.CallFinished() if call := self.calls.get(payload.call_id):
                self._finish(call, payload, event.seq)
            case events.InterruptOpened() if call := self.calls.get(payload.call_id or ""):
                call.status, call.resolution = "asked", None
                call.interrupt_id, call.interrupt_kind = payload.interrupt_id, payload.kind
                call.had_unknown_outcome |= payload.kind == "unknown_outcome"
                if payload.kind == "approval":
                    call.args, call.tool_version = payload.args, payload.tool_version
                    call.summary, call.asked_at = payload.summary, event.at.timestamp()
                    if call.change_comment is None:
                        call.proposed = payload.args
            case events.SessionHeld():
                for call in self.calls.values():
                    call.was_held = True
            case events.InterruptResolved():
                for call in self.calls.values():
                    if call.status == "asked" and call.interrupt_id == payload.interrupt_id:
                        self._resolve(call, payload)

    def _open(self, turn: Turn) -> None:
        self.turn, self.failed_turn = turn, None
        if turn.message is not None:
            self.calls[turn.workflow_id] = Call(
                turn.workflow_id, "workflow", "", turn.number, seq=turn.number
            )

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
        self._mark_failures_for_retry(turn.workflow_id)
        self._open(turn)

    def _mark_failures_for_retry(self, call_id: str) -> None:
        journal = self.journals.get(call_id, Journal())
        for slot in journal.failures():
            journal.entries[slot] = replace(journal.entries[slot], retried=True)
            self._mark_failures_for_retry(journal.entries[slot].call_id)

    def _fork(self, forked: events.SessionForked) -> None:
        self.taken_over_by = ""
        for call in self.calls.values():
            may_have_run = call.status == "running" or call.had_unknown_outcome
            if call.kind == "workflow":
                call.status = "pending"
            elif forked.rehearsal:
                call.forked = call.status == "running"
            elif may_have_run and self.is_resumed_by_a_fork(call):
                # It counts as cut off, so a person is asked here too whether it happened.
                call.status, call.rerun_approved = "running", False
                call.interrupt_id = call.resolution = call.rule = None
            else:
                call.forked = True
        if not forked.rehearsal:  # ask again, since an answer may have been an approval
            for journal in self.journals.values():
                for slot, entry in journal.entries.items():
                    retried = entry.retried or entry.kind == "ask"
                    journal.entries[slot] = replace(entry, is_inherited=True, retried=retried)

    def _request(self, new: events.CallRequested, seq: int) -> None:
        slot = slot_key(new.kind, new.name, new.occurrence)
        entries = self.journals.setdefault(new.parent_id, Journal()).entries
        call = self.calls[new.call_id] = Call(
            new.call_id,
            new.kind,
            new.name,
            self.calls[new.parent_id].turn,
            seq=seq,
            parent=new.parent_id,
            slot=slot,
            ref=new.ref,
            branch=new.branch or "",
            effect=new.effect,
            written="" if new.args is None else jsontext.dumps_exactly(new.args),
            secret=new.secret,
        )
        place = (new.name, new.occurrence, new.fingerprint, new.branch, new.captured)
        entry = Entry(new.call_id, new.kind, *place, seq)
        if earlier := entries.get(slot):
            entry = replace(entry, seq=earlier.seq, is_redone=True)
            if earlier.call_id in self.calls:
                self.calls[earlier.call_id].superseded = True
            elif earlier.fingerprint == new.fingerprint:
                entry = replace(entry, has_written=earlier.has_written, attempt=earlier.attempt)
                self._inherit_attempt(earlier, call)
            else:
                self._drop_journal(earlier.call_id)
        entries[slot] = entry

    def _resolve(self, call: Call, resolved: events.InterruptResolved) -> None:
        call.resolution = resolved
        runs = resolved.outcome == "approved" and call.interrupt_kind != "hand_over"
        call.status = "pending" if runs and call.kind in ("tool", "step") else "settled"
        if runs and call.interrupt_kind == "unknown_outcome":
            call.rerun_approved = call.kind == "tool"
        if runs and resolved.args is not None:
            call.args, call.change_comment = resolved.args, resolved.comment
        if resolved.outcome == "rejected" and call.interrupt_kind == "approval" and self.turn:
            self.turn.rejections[rejection_key(call.name, call.proposed)] = resolved.comment

    def _finish(self, call: Call, finished: events.CallFinished, seq: int) -> None:
        del self.calls[call.id]
        succeeded = finished.outcome == "ok"
        # Only a `ToolError` says that nothing happened.
        may_have_run = (
            bool(call.attempt or call.had_unknown_outcome) and finished.outcome != "error"
        )
        has_written = (
            bool(call.child)
            or (call.effect != "read" and may_have_run)
            or self.journals.get(call.id, Journal()).has_written
        )
        if call.id in self.journals:
            self.journals[call.id].causes = finished.causes
        if call.kind != "workflow" and (succeeded or call.parent not in self.journals):
            self._drop_journal(call.id)
        if call.kind == "receive" and succeeded:
            self.callbacks[call.name].pop(0)
        if succeeded and self.flagged_writes:
            self._unflag(write_keys.key_of(call))
        if entry := self._entry_of(call):
            attempt = None if succeeded else (call if call.attempt else entry.attempt)
            self.journals[call.parent].entries[call.slot] = replace(
                entry, result=finished, finished_at=seq, has_written=has_written, attempt=attempt
            )

    def _entry_of(self, call: Call) -> Entry | None:
        entry = self.journals.get(call.parent, Journal()).entries.get(call.slot)
        return entry if entry and entry.call_id == call.id else None

    def _note_write(self, call: Call) -> None:
        if entry := self._entry_of(call):
            self.journals[call.parent].entries[call.slot] = replace(entry, has_written=True)
        if parent := self.calls.get(call.parent):
            self._note_write(parent)

    def _unflag(self, key: str) -> None:
        """Remove one flag with this key, since a person has now decided that write."""
        flagged = list(self.flagged_writes)
        if key in flagged:
            flagged.remove(key)
        self.flagged_writes = tuple(flagged)

    def _inherit_attempt(self, earlier: Entry, call: Call) -> None:
        """Give a repeated operation its earlier attempt's key, arguments and finished steps."""
        if attempt := earlier.attempt:
            call.first_id = attempt.first_id or attempt.id
            call.args, call.child = attempt.args, attempt.child
            call.proposed, call.change_comment = attempt.proposed, attempt.change_comment
        if journal := self.journals.pop(earlier.call_id, None):
            self.journals[call.id] = journal
            for each in self.calls.values():
                if each.parent == earlier.call_id:
                    each.parent = call.id

    def _drop_journal(self, call_id: str) -> None:
        for entry in self.journals.pop(call_id, Journal()).entries.values():
            if entry.result:
                self._drop_journal(entry.call_id)


def rejection_key(tool: str, args: Any) -> str:
    return jsontext.digest([tool, args])
