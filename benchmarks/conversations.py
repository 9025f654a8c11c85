"""Fills a database with invented conversations, and has the real indexers index them.

It runs inside a stack, and works on both databases.
"""

import itertools
import random
import string
import time
from datetime import timedelta

from django.db import connection, transaction

from agentconsole.accounts.models import Person
from agentconsole.audit import chain
from agentconsole.audit import indexing as audit_indexing
from agentconsole.audit.models import Entry, EntryIndex
from agentconsole.core import clock
from agentconsole.runtime import jsontext
from interventions.models import Interrupt
from interventions.requests.opening import search_text
from sessions.log import events
from sessions.models import EventRow, Session, title_from
from sessions.search import indexing

_chance = random.Random(1)
# As in a real language, a word's frequency falls with its rank.
_WORDS = [
    "".join(_chance.choices(string.ascii_lowercase, k=_chance.randint(2, 9))) for _ in range(20_000)
]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_BATCH = 500


def fill(count):
    """Add sessions, each with a request and an audit entry. Return the seconds to index them."""
    service = Person.objects.get(user__username="shop")
    for start in range(0, count, _BATCH):
        numbers = range(start, min(count, start + _BATCH))
        with transaction.atomic():
            sessions, logs, requests = zip(*(_one(n, service) for n in numbers), strict=True)
            Session.objects.bulk_create(sessions)
            EventRow.objects.bulk_create(itertools.chain(*logs))
            Interrupt.objects.bulk_create(requests)
            for each in requests:
                details = {"args": each.args, "interrupt_id": str(each.id)}
                chain.record("interrupt.opened", by=None, subject=each.summary, details=details)
    _analyze()
    began = time.perf_counter()
    while Session.objects.filter(is_indexed=False).exists():
        indexing.sweep()
    while EntryIndex.objects.count() < Entry.objects.count():
        audit_indexing.sweep()
    seconds = time.perf_counter() - began
    _analyze()
    return seconds


def _one(number, service):
    """Every other session still waits. Of those and of the rest, one in 100 is about a kettle."""
    at = clock.now() - timedelta(minutes=1 + number)
    item = "kettle" if number // 2 % 100 == 7 else "parcel"
    item += " 水壶坏了" if number in (40, 41) else ""
    args = {"order_id": str(75_247 if number in (20, 21) else 100_000 + 7 * number), "item": item}
    summary = f"Refund the {item} of order #{args['order_id']}"
    call = events.ProposedCall(id="c1", tool="refund", arguments=jsontext.dumps(args))
    log = [
        events.MessageReceived(text=_sentence()),
        events.AgentReplied(text=_sentence()),
        events.MessageReceived(text=f"{_sentence()} my {item}"),
        events.AgentReplied(calls=(call,)),
    ]
    about = {"agent": "payer", "customer_id": f"c{number}"}
    times = {"created_at": at, "updated_at": at}
    session = Session(
        title=title_from(log[0].text), started_by=service, last_seq=len(log), **about, **times
    )
    ending = {"status": "approved", "resolved_at": at} if number % 2 else {}
    request = Interrupt(
        session=session,
        kind="approval",
        tool="refund",
        args=args,
        summary=summary,
        **about,
        **ending,
    )
    request.opened_at, request.order_at = at, at
    request.search_text = search_text(request)
    rows = [
        EventRow(session=session, seq=seq, at=at, type=each.type, version=1, data=each.model_dump())
        for seq, each in enumerate(log, 1)
    ]
    return session, rows, request


def _sentence():
    return " ".join(_chance.choices(_WORDS, cum_weights=_WEIGHTS, k=12))


def _analyze():
    if connection.vendor == "postgresql":  # as autovacuum would
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
