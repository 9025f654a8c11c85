"""Provides `sessions` with the gate, the listeners and the sweeper's jobs."""

from interventions import deadlines, lookup, outcomes
from interventions.controls import breakers
from interventions.gate import QueueGate
from interventions.storms import detection
from sessions import ports
from sessions.timeline import stretches


def connect() -> None:
    ports.provide_gate(QueueGate())
    ports.listeners += [outcomes.listen, breakers.listen]
    stretches.evidence_sources.append(lookup.exhibits_of)
    ports.sweeper_jobs += [deadlines.sweep, detection.sweep]
