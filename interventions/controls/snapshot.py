"""Reads the policy, the pauses and the breakers for a transaction.

They are cached by a stamp, so this takes at most one query unless they have changed.
"""

import functools
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from agentconsole.accounts.models import TeamAgent
from agentconsole.core.db import sql
from interventions import announcements
from interventions.models import Breaker, ControlStamp, Pause
from interventions.policy import store
from interventions.policy.verdicts import Policy
from sessions.log.append import Log

_CONTROLS_SQL = f"SELECT value FROM {ControlStamp._meta.db_table}"
_STAMP_SQL = f"COALESCE(({store.STAMP_SQL}), '') || ' ' || COALESCE(({_CONTROLS_SQL}), '')"


@dataclass(frozen=True)
class Snapshot:
    """The policy, the pauses, and the breakers by scope and name.

    Threads share these rows, so never change them.
    """

    policy: Policy = field(default_factory=Policy)
    pauses: tuple[Pause, ...] = ()
    breakers: Mapping[tuple[str, str], Breaker] = field(default_factory=dict)
    team_of_agent: Mapping[str, int] = field(default_factory=dict)
    stamp: str = ""  # of the controls, for other caches that `renew` should clear

    @property
    def allows_suspended(self) -> bool:
        return self.pause_of(Pause.Scope.ALLOW_RULES, "") is not None

    def pause_of(self, scope: str, name: str) -> Pause | None:
        return next((p for p in self.pauses if (p.scope, p.name) == (scope, name)), None)

    def pause_holding(self, agent: str, tool: str) -> Pause | None:
        return self.pause_of(Pause.Scope.AGENT, agent) or self.pause_of(Pause.Scope.TOOL, tool)

    def for_agent(self, owning_agent: str) -> "Snapshot":
        """Leave out the pauses that apply only to other teams."""
        team_id = self.team_of_agent.get(owning_agent)
        own = tuple(each for each in self.pauses if each.applies_to(owning_agent, team_id))
        return self if len(own) == len(self.pauses) else replace(self, pauses=own)


_by_transaction: WeakKeyDictionary[Log, Snapshot] = WeakKeyDictionary()
_last_read = Snapshot()


def of(log: Log) -> Snapshot:
    """Return the controls that apply to this session."""
    if log not in _by_transaction:
        _by_transaction[log] = read()
    return _by_transaction[log].for_agent(log.session.owning_agent)


def read() -> Snapshot:
    global _last_read
    [(stamp,)] = sql.fetch(f"SELECT {_STAMP_SQL}")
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
    pauses = tuple(Pause.objects.select_related("by__user").prefetch_related("teams"))
    return Snapshot(
        store.stamped(policy),
        pauses,
        {(each.scope, each.name): each for each in Breaker.objects.all()},
        dict(TeamAgent.objects.values_list("name", "team")) if pauses else {},
        stamp=controls,
    )
