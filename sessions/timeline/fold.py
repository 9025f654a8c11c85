"""Folds events into items. The events may begin in the middle of a log."""

from collections.abc import Iterable

from sessions.log import events
from sessions.log.events import Event
from sessions.timeline import items
from sessions.timeline.calls import TimelineCall
from sessions.timeline.notes import note_for
from sessions.timeline.requests import TimelineRequest

MAX_FOLDED_READS = 12


def is_workflow_root(call_id: str) -> bool:
    """Return True for the call that runs a workflow's function. People see it as the turn."""
    return call_id.startswith("turn-")


class Fold:
    def __init__(self, log: Iterable[Event]) -> None:
        self.requests: dict[str, TimelineRequest] = {}
        self.attempt_ended = 0  # text streamed after an earlier event than this is void
        self._items: list[items.Item] = []
        self._calls: dict[str, TimelineCall] = {}
        self._holders: dict[str, items.Item] = {}  # by the id of a call or a request
        self._queued: list[items.Message] = []
        self._in_turn = False
        self._is_handing_over = False
        self._last_text = ""
        for event in log:
            self._add(Event(event.seq, event.at, event.payload.masked()))
        self.items = _with_reads_folded(self._items)

    def _add(self, event: Event) -> None:
        seq, at = event.seq, event.at
        match payload := event.payload:
            case events.MessageReceived():
                message = items.Message(seq, at, payload, queued=self._in_turn)
                self._items.append(message)
                self._queued.append(message)
            case events.TurnStarted() | events.MessagesRead():
                self._in_turn, self._last_text = True, ""
                self._clear_queue()
            case events.AgentReplied():
                self._add_reply(event, payload)
            case events.TurnFinished():
                self._end_turn(event, payload)
            case events.CallRequested():
                self._add_operation(event, payload)
            case events.CallStarted() | events.CallPaused() | events.CallFinished():
                if not is_workflow_root(payload.call_id):
                    self._advance(self._call(payload.call_id, event), event)
            case events.InterruptOpened():
                self._open(event, payload)
            case events.InterruptResolved() if payload.interrupt_id in self.requests:
                self.requests[payload.interrupt_id].resolved = payload
                self._holders[payload.interrupt_id].through = seq
            case events.ContextCompacted():
                self._items.append(items.Compaction(seq, at, payload))
            case events.SessionForked():
                for request in self.requests.values():
                    request.left_behind = request.resolved is None
                self._items.append(items.Fork(seq, at, payload))
            case _:
                self._add_note(event)

    def _add_note(self, event: Event) -> None:
        if isinstance(event.payload, events.ModelFailed):
            self.attempt_ended = event.seq
        if isinstance(event.payload, events.ConversationTakenOver):
            self._is_handing_over = self._in_turn
            self._clear_queue()
        if isinstance(event.payload, events.StopRequested) and event.payload.reason == "cancelled":
            for message in self._queued:
                message.queued = message.stopped = True
        if note := note_for(event):
            self._items.append(note)

    def _clear_queue(self) -> None:
        for message in self._queued:
            message.queued = False
        self._queued.clear()

    def _add_reply(self, event: Event, reply: events.AgentReplied) -> None:
        self.attempt_ended, self._last_text = event.seq, reply.text.strip()
        self._in_turn = not reply.by
        if reply.text.strip() or reply.reasoning.strip() or reply.truncated:
            self._items.append(items.Reply(event.seq, event.at, reply))
        if reply.calls:
            calls = [
                TimelineCall.proposed(each.id, each.tool, each.arguments) for each in reply.calls
            ]
            self._hold(items.Calls(event.seq, event.at, calls, by_model=True))

    def _end_turn(self, event: Event, finished: events.TurnFinished) -> None:
        self._in_turn, self.attempt_ended = False, event.seq
        if finished.text.strip() not in ("", self._last_text):
            reply = events.AgentReplied(text=finished.text, by=finished.by)
            self._items.append(items.Answer(event.seq, event.at, reply))
        if not finished.by:
            handed_over = self._is_handing_over and finished.reason == "preempted"
            self._items.append(items.Ending(event.seq, event.at, finished, handed_over))
        self._is_handing_over = False

    def _add_operation(self, event: Event, asked: events.CallRequested) -> None:
        self._in_turn = True
        call = TimelineCall(asked.call_id, asked.name, asked.kind, asked.effect, asked.args)
        if parent := self._calls.get(asked.parent_id):
            parent.inner.append(call)
            self._calls[call.id] = call
            self._holders[call.id] = self._holders[parent.id]
            self._holders[call.id].through = event.seq
        else:
            self._hold(items.Calls(event.seq, event.at, [call]))

    def _hold(self, item: items.Calls) -> None:
        self._items.append(item)
        for call in item.calls:
            self._calls[call.id] = call
            self._holders[call.id] = item

    def _call(self, call_id: str, event: Event) -> TimelineCall:
        """Return the call with this id.

        One that was proposed before these events gets a new row.
        """
        if call_id not in self._calls:
            self._hold(items.Calls(event.seq, event.at, [TimelineCall(call_id, "An earlier call")]))
        call = self._calls[call_id]
        if tool := getattr(event.payload, "tool", None):
            call.name = tool if call.kind == "tool" else call.name
        self._holders[call_id].through = event.seq
        return call

    def _advance(self, call: TimelineCall, event: Event) -> None:
        match payload := event.payload:
            case events.CallStarted():
                call.started_at, call.paused, call.effect = event.at, False, payload.effect
                call.args = call.args if payload.args is None else payload.args
                call.summary = payload.summary or call.summary
                call.rule = payload.rule or call.rule
                call.child_session = payload.child or call.child_session
            case events.CallPaused():
                call.paused = True
            case events.CallFinished():
                call.finished, call.finished_seq = payload, event.seq

    def _open(self, event: Event, opened: events.InterruptOpened) -> None:
        request = self.requests[opened.interrupt_id] = TimelineRequest(opened, event.at)
        if opened.call_id is None or is_workflow_root(opened.call_id):
            self._items.append(items.Pause(event.seq, event.at, request))
            self._holders[opened.interrupt_id] = self._items[-1]
            return
        call = self._call(opened.call_id, event)
        call.requests.append(request)
        self._holders[opened.interrupt_id] = self._holders[call.id]
        if opened.kind == "approval":
            call.args, call.summary = opened.args, opened.summary


def _with_reads_folded(rows: list[items.Item]) -> list[items.Item]:
    folded: list[items.Item] = []
    for row in rows:
        last = folded[-1] if folded else None
        if (
            isinstance(row, items.Calls)
            and isinstance(last, items.Calls)
            and row.is_reading
            and last.is_reading
            and len(last.calls) + len(row.calls) <= MAX_FOLDED_READS
        ):
            last.calls += row.calls
            last.through = row.through
        else:
            folded.append(row)
    return folded
