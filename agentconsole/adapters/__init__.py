"""Puts the console in front of other frameworks' tools. Each package needs its own extra."""

from agentconsole.adapters.approver import UnguardedWarning

__all__ = ["UnguardedWarning"]
