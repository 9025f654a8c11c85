"""Adds entries to the search index in the order of the chain, some time after they are written."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from agentconsole.audit.models import Details, Entry, EntryIndex
from agentconsole.core.jobs import in_batches
from agentconsole.core.search import index
from agentconsole.core.search.words import tokens_of
from agentconsole.runtime import jsontext

HASH_CHARS = 6  # of the start of a hash, which is all that is indexed

_BATCH = 100


def sweep() -> None:
    in_batches(_index_batch)


def candidates(words: Iterable[str]) -> list[int] | None:
    unindexed = _unindexed().values_list("seq", flat=True)[: index.MAX_CANDIDATES + 1]
    return index.candidates(EntryIndex, "id", words, unindexed=unindexed)


def hash_word(digits: str) -> str:
    """Return the word under which a hash is indexed. Its mark keeps it apart from other digits."""
    return f"§{digits[:HASH_CHARS]}"


def forget_details(erased: Sequence[int]) -> None:
    """Index these entries again, in the transaction that has just deleted their details."""
    for start in range(0, len(erased), _BATCH):
        indexed = EntryIndex.objects.filter(id__in=erased[start : start + _BATCH])
        entries = Entry.objects.filter(seq__in=indexed.values("id"))
        rows = [_row(entry, None) for entry in entries]
        indexed.delete()
        EntryIndex.objects.bulk_create(rows)


def _unindexed() -> QuerySet[Entry]:
    """Entries commit in order, under the chain's lock, so none can appear behind the last one."""
    last = EntryIndex.objects.order_by("-id").values_list("id", flat=True).first()
    return Entry.objects.filter(seq__gt=last or 0).order_by("seq")


def _index_batch() -> bool:
    """Index the oldest entries that are not yet indexed. Return True if there may be more."""
    entries = list(_unindexed().select_related("details")[:_BATCH])
    if not entries:
        return False
    rows = [_row(entry, entry.kept_details) for entry in entries]
    with_details = [entry.seq for entry in entries if entry.kept_details]
    with transaction.atomic():
        # An erasure waits for these locks, and then finds the rows that it has to clear.
        free = Details.objects.filter(pk__in=with_details).select_for_update(skip_locked=True)
        if len(free.values_list("pk")) < len(with_details):
            return False  # an erasure or another worker has them
        EntryIndex.objects.bulk_create(rows, ignore_conflicts=True)
    return len(entries) == _BATCH


def _row(entry: Entry, details: Details | None) -> EntryIndex:
    texts = [entry.actor, entry.tool, hash_word(entry.hash)]
    if details:
        texts += [details.subject, details.customer_id, jsontext.dumps_exactly(details.data)]
    return EntryIndex(id=entry.seq, tokens=tokens_of(texts))
