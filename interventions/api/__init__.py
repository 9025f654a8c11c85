"""The queue's routes. Importing a module adds its routes to the one router."""

from interventions.api import controls, interrupts, moving, notes, queue, team
from interventions.api.base import router

__all__ = ["controls", "interrupts", "moving", "notes", "queue", "router", "team"]
