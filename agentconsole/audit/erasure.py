"""Erases entries' details in a way that verification can tell from tampering."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import Q

from agentconsole.accounts.models import Person
from agentconsole.audit import chain, indexing, keys
from agentconsole.audit.models import Details, Entry
from agentconsole.core.fields import storable
from agentconsole.runtime.jsontext import JsonObject

ERASED = "data.erased"
EXPIRED = "data.expired"
ERASURES = (ERASED, EXPIRED)


def erase_details(
    matching: Q, action: str, *, by: Person | str | None, subject: str, details: JsonObject
) -> Entry:
    """Delete the details that match, and list their entries in one that is never erased."""
    with transaction.atomic():
        chain.lock()
        to_erase = Details.objects.filter(matching).exclude(entry__action__in=ERASURES)
        erased = list(to_erase.order_by("pk").values_list("pk", flat=True))
        count, _ = to_erase.delete()
        indexing.forget_details(erased)
        listed = details | {"entries": count, "erased": list(_runs(erased))}
        return chain.record(action, by=by, subject=subject, details=listed)


def erased_by(details: Details) -> Iterator[int]:
    for first, last in details.data["erased"]:
        yield from range(first, last + 1)


def customer_mark(customer_id: str, key: keys.ChainKey | None = None) -> str:
    """Return a keyed hash of a customer's id.

    Someone who knows the id can find its erasure by it, and it tells anyone else nothing.
    """
    return (key or keys.check_key()).sign(b"customer " + storable(customer_id).encode())[:24]


def erasures_of(customer_id: str) -> list[int]:
    marked = Q()
    for key in keys.keyring().values():
        marked |= Q(details__data__contains=customer_mark(customer_id, key))
    return list(Entry.objects.filter(marked, action=ERASED).values_list("seq", flat=True))


def _runs(ascending: Iterable[int]) -> Iterator[list[int]]:
    run: list[int] = []
    for seq in ascending:
        if run and seq == run[1] + 1:
            run[1] = seq
            continue
        if run:
            yield run
        run = [seq, seq]
    if run:
        yield run
