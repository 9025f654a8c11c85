"""Matches the operations of one run of a function with those that earlier runs stored.

An operation is identified by what it is, never by when it arrives: its kind, name and content,
the values that its function captured, and its branch. Where that leaves a write ambiguous, a
person is asked.
"""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from agentconsole.core.display.text import shortened
from agentconsole.runtime import jsontext
from agentconsole.sdk.operations import DETACHED, GO_ON, REUSE, STOP, Ask, Confirm, Later, Slot
from agentconsole.sdk.replay import values
from sessions.log.events import CallRequested
from sessions.state.calls import REORDERED, SKIPPED_WRITE, Call, Entry, Journal

_MAX_LISTED = 10
_REORDERED_REASON = (
    "After a pause, this function is taking its steps in another order than before, so a step may "
    "have been given another's result. A loop over a set can cause this. If it goes on, it starts "
    "again and matches each step by its values. It asks again before any write that is in doubt."
)
_UNKNOWN_ORDER_REASON = (
    "This function began before an upgrade, and may be looping over a set. The order of that loop "
    "was not recorded. Go on only if the finished steps were for the set's first members, in order:"
)


@dataclass(frozen=True)
class New:
    occurrence: int


@dataclass(frozen=True)
class Signature:
    """An operation that user code has reached."""

    request: CallRequested
    may_write: bool
    summary: str
    fingerprint_in_0_1: str | None = None

    def request_at(self, match: Entry | New) -> CallRequested:
        """Return the request with the place in the journal that it was matched to."""
        fingerprint = match.fingerprint if isinstance(match, Entry) else self.request.fingerprint
        place = {"occurrence": match.occurrence, "fingerprint": fingerprint}
        return self.request.model_copy(update=place)

    def is_same_as(self, match: Entry | New) -> bool:
        return isinstance(match, New) or match.captured in (None, self.request.captured)


class Matcher:
    """Matches the operations of one run with a journal's entries.

    Each entry can be claimed once in a run. Any thread may call this.
    """

    def __init__(self, journal: Journal, calls: Mapping[str, Call]) -> None:
        entries = list(journal.entries.values())
        self._lock = threading.Lock()
        self._unclaimed: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._occurrences = Counter[tuple[str, str]]()
        for entry in entries:
            self._unclaimed[entry.key].append(entry)
            self._occurrences[entry.key] = max(self._occurrences[entry.key], entry.occurrence)
        self._writes = {
            entry.call_id: entry
            for entry in entries
            if entry.has_written and entry.branch != DETACHED
        }
        self._withdrawable = {
            entry.call_id
            for entry in entries
            if (call := calls.get(entry.call_id)) and call.is_only_asked
        }
        self._may_guess = not any(entry.name == REORDERED and entry.is_yes for entry in entries)
        self._in_unknown_order = _steps_after_a_set(entries)
        self._guesses: list[Entry] = []
        self._last_claimed: dict[str, int] = {}  # a `seq`, by branch
        # by branch, the `seq` of the latest result that it was given
        self._informed_at: dict[str, float] = {}

    def match(self, signature: Signature, slot: Slot) -> Entry | New | Later | Confirm:
        with self._lock:
            return self._match(signature, slot)

    def check_finished(self) -> Confirm | None:
        """Return a question if the function is finishing without reaching writes that it made
        before.

        Inherited writes do not count, since a fork may end differently from its original.
        """
        with self._lock:
            skipped = [each for each in self._writes.values() if not each.is_inherited]
        return _about_skipped(skipped, "Now it is about to finish.") if skipped else None

    def _match(self, signature: Signature, slot: Slot) -> Entry | New | Later | Confirm:
        request, branch = signature.request, slot.branch
        unclaimed = self._unclaimed[request.kind, request.name]
        fingerprints = (request.fingerprint, signature.fingerprint_in_0_1)
        alike = (each for each in unclaimed if each.fingerprint in fingerprints)
        if entry := self._identify(alike, request, slot):
            if entry.kind == "step" and entry.captured is None:
                self._guesses.append(replace(entry, branch=branch))
            return self._claim(entry, branch)
        if slot.waits < 2 and (unclaimed or (signature.may_write and self._writes)):
            return Later()

        if not slot.choice and self._was_guessed_wrongly(signature, branch):
            return _confirm(REORDERED, _REORDERED_REASON, REORDERED, GO_ON)
        if entry := self._guess(unclaimed, request, branch):
            self._guesses.append(entry)
            return self._claim(entry, branch)
        if signature.may_write and self._writes:
            twin = next((each for each in unclaimed if each.call_id in self._writes), None)
            twin = twin if twin and twin.result and not twin.is_void else None
            if twin and slot.choice == REUSE:
                return self._claim(twin, branch)
            if not slot.choice:
                following = f"Now it is about to run: {signature.summary}. That may be a repeat."
                return _about_skipped(self._writes.values(), following, may_reuse=bool(twin))
            self._writes.clear()
        if signature.may_write and self._in_unknown_order and not slot.choice:
            listed = "; ".join(map(_describe, self._in_unknown_order[:_MAX_LISTED]))
            reason = f"{_UNKNOWN_ORDER_REASON} {listed}."
            if any(each.key == (request.kind, request.name) for each in self._in_unknown_order):
                return _confirm(SKIPPED_WRITE, reason, "unknown order", GO_ON)
        return self._new(signature, unclaimed, branch)

    def _identify(self, alike: Iterable[Entry], request: CallRequested, slot: Slot) -> Entry | None:
        """Find the same operation in this branch.

        One in another branch matches only after this one has waited for that branch to claim it.
        """
        elsewhere = None
        for entry in alike:
            if entry.captured is None:  # release 0.1.0 stored only the order of arrival
                if (self._may_guess or entry.kind != "step") and self._can_follow(
                    entry, slot.branch
                ):
                    return entry
            elif entry.captured == request.captured:
                if entry.branch == slot.branch:
                    return entry
                elsewhere = elsewhere or entry
        return elsewhere if slot.waits else None

    def _guess(self, unclaimed: list[Entry], request: CallRequested, branch: str) -> Entry | None:
        """Match by position, since a function may capture a value that is new on every run."""
        for entry in unclaimed if self._may_guess else ():
            if (entry.branch, entry.fingerprint) == (branch, request.fingerprint):
                return entry if self._can_follow(entry, branch) else None
        return None

    def _can_follow(self, entry: Entry, branch: str) -> bool:
        """Return False for a step that ran before the result that this branch was last given.

        Such a step cannot belong to this branch.
        """
        return entry.kind != "step" or entry.seq > self._informed_at.get(branch, 0)

    def _was_guessed_wrongly(self, signature: Signature, branch: str) -> bool:
        """Return True if an earlier match by position now looks wrong.

        Either the operation that the entry belongs to has arrived, or the run has since left its
        earlier path.
        """
        request = signature.request
        identity = ((request.kind, request.name), request.fingerprint, request.captured)
        if any((each.key, each.fingerprint, each.captured) == identity for each in self._guesses):
            return True
        if request.kind == "step" or all(each.branch != branch for each in self._guesses):
            return False
        return any(
            each.branch in (branch, None) and each.seq > self._last_claimed[branch]
            for each in self._unclaimed[request.kind, request.name]
            if each.fingerprint != request.fingerprint
        )

    def _claim(self, entry: Entry, branch: str) -> Entry:
        self._unclaimed[entry.key].remove(entry)
        self._writes.pop(entry.call_id, None)
        if entry.name not in (REORDERED, SKIPPED_WRITE):
            self._last_claimed[branch] = entry.seq
            if entry.kind != "step":
                is_repeat = entry.is_redone or entry.is_void
                self._informed_at[branch] = (
                    entry.seq if is_repeat else entry.finished_at or math.inf
                )
        return entry

    def _new(self, signature: Signature, unclaimed: list[Entry], branch: str) -> New:
        request = signature.request
        is_news = request.kind == "ask" or (request.kind != "step" and signature.may_write)
        if is_news and request.name not in (REORDERED, SKIPPED_WRITE):
            self._informed_at[branch] = math.inf
        for entry in unclaimed:
            # Replace an open request for something that the code no longer asks for.
            if entry.call_id in self._withdrawable and entry.branch in (branch, None):
                unclaimed.remove(entry)
                return New(entry.occurrence)
        self._occurrences[request.kind, request.name] += 1
        return New(self._occurrences[request.kind, request.name])


def _steps_after_a_set(entries: list[Entry]) -> list[Entry]:
    """Return a set that release 0.1.0 stored, followed by the write steps that it took after it."""
    old = [each for each in entries if each.captured is None and each.kind == "step"]
    for index, entry in enumerate(old):
        if entry.result and values.has_set_of_varying_order(entry.result.value):
            writes = [each for each in old[index + 1 :] if each.has_written]
            return [entry, *writes] if writes else []
    return []


def _about_skipped(
    skipped: Collection[Entry], following: str, *, may_reuse: bool = False
) -> Confirm:
    listed = "; ".join(_describe(each) for each in list(skipped)[:_MAX_LISTED])
    more = f"; and {len(skipped) - _MAX_LISTED} more" if len(skipped) > _MAX_LISTED else ""
    reason = (
        "After a pause, this function has taken another path than before. "
        f"It has not come again to these writes, which already ran: {listed}{more}. {following}"
    )
    identity = jsontext.digest(sorted(each.call_id for each in skipped))
    return _confirm(SKIPPED_WRITE, reason, identity, GO_ON, *([REUSE] if may_reuse else []))


def _describe(entry: Entry) -> str:
    if entry.result is None:
        return f"{entry.name} (begun)"
    return f"{entry.result.summary or entry.name} (result: {shortened(entry.result.result, 200)})"


def _confirm(code: str, reason: str, identity: str, *choices: str) -> Confirm:
    schema = {"type": "string", "enum": [*choices, STOP]}
    return Confirm(Ask(reason, code, "high", schema, identity=identity))
