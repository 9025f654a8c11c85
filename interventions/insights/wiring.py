"""Gives routing the reservations, and the sweeper the old rehearsals."""

from interventions.insights.prediction import reservations
from interventions.insights.rehearsal import sandboxes
from interventions.routing import router
from sessions import ports


def connect() -> None:
    router.preferences.append(reservations.take)
    ports.sweeps.append(sandboxes.sweep)
