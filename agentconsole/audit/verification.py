"""Walks the chain and names the first place where it is broken."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit import keys
from agentconsole.audit.erasure import ERASURES, erased_by
from agentconsole.audit.hashing import GENESIS, digest_of, hash_of
from agentconsole.audit.models import Check, Entry
from agentconsole.core.problems import Invalid

KEY_ROTATED = "audit.key_rotated"

_BATCH = 2000


@dataclass(frozen=True)
class Head:
    """The chain's last entry at some moment. Kept elsewhere, it shows if entries were cut off."""

    seq: int
    hash: str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(\d{1,18}):([0-9a-f]{64})", text.strip("\ufeff \t\r\n\"'").lower())
        if not found:
            raise Invalid.field("head", "A head is an entry's number, a colon and 64 hex digits.")
        return cls(int(found[1]), found[2])

    @classmethod
    def current(cls) -> Self:
        last = Entry.objects.order_by("-seq").values_list("seq", "hash").first()
        return cls(*last or (0, GENESIS))

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"


class _Broken(Exception):
    def __init__(self, seq: int, fault: str) -> None:
        self.seq, self.fault = seq, fault


def verify(
    saved: Sequence[Head] = (),
    *,
    by: Person | None = None,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Check:
    """Check every entry, the `saved` heads and the head of the last check that passed."""
    if by:
        require(by, Permission.READ_AUDIT)
    passed = Check.objects.filter(broken_at=None).order_by("pk").last()
    walk = _Walk([*saved, *([Head(passed.head_seq, passed.head_hash)] if passed else [])])
    check, end = Check(), Head.current().seq
    try:
        for batch in _batches():
            for entry in batch:
                walk.visit(entry)
            report(walk.head.seq, end)
        walk.finish()
    except _Broken as broken:
        check.broken_at, check.fault = broken.seq, broken.fault
    check.head_seq, check.head_hash = walk.head.seq, walk.head.hash
    check.save()
    return check


def is_intact(entry: Entry) -> bool:
    """Return True if one entry matches its own hash.

    Only `verify` checks its place in the chain.
    """
    key, details = keys.keyring().get(entry.key_id), entry.kept_details
    signed = key is not None and hash_of(entry, key) == entry.hash
    return signed and (details is None or digest_of(details) == entry.digest)


class _Walk:
    def __init__(self, saved: Sequence[Head]) -> None:
        self.head = Head(0, GENESIS)
        self._saved = {head for head in saved if head.seq}
        self._saved_seqs = {head.seq for head in self._saved}
        self._keys = keys.keyring()
        self._key_id = ""
        self._retired: set[str] = set()
        self._bare: set[int] = set()  # entries without details that no erasure has listed yet

    def visit(self, entry: Entry) -> None:
        self._check_place(entry)
        self._check_signature(entry)
        self._check_details(entry)
        self.head, self._key_id = Head(entry.seq, entry.hash), entry.key_id
        if entry.seq in self._saved_seqs:
            self._saved.discard(self.head)
            if any(head.seq == entry.seq for head in self._saved):
                raise _Broken(entry.seq, "differs from a saved head: the chain was rewritten")

    def finish(self) -> None:
        if self._bare:
            raise _Broken(min(self._bare), "lost its details, and no erasure accounts for that")
        if self._saved:
            end = max(head.seq for head in self._saved)
            fault = f"is missing: the tail was cut, for a saved head is at entry {end}"
            raise _Broken(self.head.seq + 1, fault)
        if self._key_id and self._key_id not in keys.configured():
            raise _Broken(self.head.seq + 1, "is missing: the chain ends under a retired key")

    def _check_place(self, entry: Entry) -> None:
        expected = self.head.seq + 1
        if entry.seq == expected and entry.previous == self.head.hash:
            return
        follower = Entry.objects.filter(previous=self.head.hash).exclude(seq=expected)
        if moved_to := follower.values_list("seq", flat=True).first():
            raise _Broken(expected, f"was reordered: it now stands at {moved_to}")
        if entry.seq != expected:
            raise _Broken(expected, "was removed")
        raise _Broken(expected, "does not follow the entry before it: one was removed or edited")

    def _check_signature(self, entry: Entry) -> None:
        key = self._keys.get(entry.key_id)
        if key is None:
            raise _Broken(entry.seq, f"is signed with an unknown key, {entry.key_id}")
        if hash_of(entry, key) != entry.hash:
            raise _Broken(entry.seq, "was edited")
        if self._key_id not in ("", entry.key_id):
            if entry.action != KEY_ROTATED or entry.key_id in self._retired:
                raise _Broken(entry.seq, "is signed with a key that was not in use")
            self._retired.add(self._key_id)

    def _check_details(self, entry: Entry) -> None:
        details = entry.kept_details
        if details is None:
            self._bare.add(entry.seq)
        elif digest_of(details) != entry.digest:
            raise _Broken(entry.seq, "was edited: its details have changed")
        elif entry.action in ERASURES:
            self._bare.difference_update(erased_by(details))


def _batches() -> Iterator[list[Entry]]:
    """Yield all entries in batches, including those appended meanwhile.

    An erasure during the walk is then seen together with its entry.
    """
    rest = entries = Entry.objects.select_related("details").order_by("seq")
    while batch := list(rest[:_BATCH]):
        yield batch
        rest = entries.filter(seq__gt=batch[-1].seq)
