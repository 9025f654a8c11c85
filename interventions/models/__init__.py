from interventions.models.controls import Breaker, ControlStamp, Grant, Pause, RuleUse
from interventions.models.conversations import HeldConversation
from interventions.models.decisions import Decision, Note
from interventions.models.interrupts import (
    PRIORITIES,
    Action,
    Assignment,
    Interrupt,
    Kind,
    Status,
)
from interventions.models.storms import Storm
from interventions.models.team import Notice, Presence, Viewing

__all__ = [
    "PRIORITIES",
    "Action",
    "Assignment",
    "Breaker",
    "ControlStamp",
    "Decision",
    "Grant",
    "HeldConversation",
    "Interrupt",
    "Kind",
    "Note",
    "Notice",
    "Pause",
    "Presence",
    "RuleUse",
    "Status",
    "Storm",
    "Viewing",
]
