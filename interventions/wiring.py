"""Provides the layers below with the gate, the listeners, the sweeps and the jobs."""

from agentconsole.accounts import signals, skills
from agentconsole.accounts.teams import names
from agentconsole.audit import indexing as audit_indexing
from agentconsole.core import jobs
from interventions import lookup
from interventions.controls import breakers, pauses
from interventions.conversations import returning, tracking
from interventions.gate import QueueGate
from interventions.inbox import pruning
from interventions.inbox.queries import board
from interventions.notices import email, policy_changes
from interventions.policy import cautions
from interventions.policy.proposals.signals import option_changed, proposal_changed
from interventions.requests import deadlines, outcomes, unread
from interventions.routing import sweep
from interventions.storms import detection
from sessions import ports, registry
from sessions.search import indexing
from sessions.timeline import stretches


def connect() -> None:
    ports.provide_gate(QueueGate())
    ports.listeners += [outcomes.listen, breakers.listen, board.listen, unread.listen]
    ports.listeners.append(tracking.listen)
    ports.sweeps += [deadlines.sweep, detection.sweep, sweep.sweep, pruning.sweep]
    ports.sweeps += [indexing.sweep, audit_indexing.sweep]
    indexing.text_sources.append(lookup.search_texts)
    jobs.register(email.EMAIL, returning.CHECK)
    stretches.evidence_sources.append(lookup.evidence_of)
    skills.sources.append(cautions.skills_asked_for)
    names.agent_sources.append(registry.names_if_loadable)
    signals.teams_changed.connect(sweep.teams_changed)
    signals.teams_changed.connect(pauses.teams_changed)
    signals.person_changed.connect(sweep.person_changed)
    signals.person_disabled.connect(sweep.person_changed)
    for changed in (signals.teams_changed, signals.person_changed, signals.person_disabled):
        changed.connect(returning.access_changed)
    signals.admin_access_issued.connect(policy_changes.admin_access_issued)
    proposal_changed.connect(policy_changes.proposal_changed)
    option_changed.connect(policy_changes.option_changed)
