"""Reads the policy, the pauses and the breakers for a transaction.

They are cached by a stamp, so this takes at most one query unless they have changed.
"""

import functools
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from django.db import connection

from interventions import announcements
from interventions.models import Breaker, ControlStamp, Pause
from interventions.policy import store
from interventions.policy.verdicts import Policy
from sessions.log.append import Log

_CONTROLS_SQL = f"SELECT value FROM {ControlStamp._meta.db_table}"
_STAMP_SQL = f"COALESCE(({store.STAMP_SQL}), '') || ' ' || COALESCE(({_CONTROLS_SQL}), '')"


@dataclass(frozen=True)
class Snapshot:
    """The policy, the pauses and the breakers, the last two keyed by scope and name.

    Threads share these rows, so never change them.
    """

    policy: Policy = field(default_factory=Policy)
    pauses: Mapping[tuple[str, str], Pause] = field(default_factory=dict)
    breakers: Mapping[tuple[str, str], Breaker] = field(default_factory=dict)

    @property
    def allows_suspended(self) -> bool:
        return (Pause.Scope.ALLOW_RULES, "") in self.pauses


_by_transaction: WeakKeyDictionary[Log, Snapshot] = WeakKeyDictionary()
_last_read = Snapshot()


def of(log: Log) -> Snapshot:
    if log not in _by_transaction:
        _by_transaction[log] = read()
    return _by_transaction[log]


def read() -> Snapshot:
    global _last_read
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {_STAMP_SQL}")
        (stamp,) = cursor.fetchone()
    snapshot = _last_read = _stamped(stamp)
    return snapshot


def last_read() -> Snapshot:
    """Return the snapshot that this process read last, without a query.

    In a worker it is no older than the start of any running call.
    """
    return _last_read


def renew(log: Log | None = None) -> None:
    """Change the stamp, so that every process reads the pauses and breakers again.

    Call it after changing one of them, under the audit chain's lock.
    """
    ControlStamp(pk=1, value=secrets.token_hex(16)).save()
    if log:
        _by_transaction[log] = read()
    announcements.changed("controls")


@functools.lru_cache(maxsize=4)
def _stamped(stamp: str) -> Snapshot:
    policy, controls = stamp.split(" ")
    if not controls:
        return Snapshot(store.stamped(policy))
    return Snapshot(
        store.stamped(policy),
        {(each.scope, each.name): each for each in Pause.objects.select_related("by__user")},
        {(each.scope, each.name): each for each in Breaker.objects.all()},
    )
