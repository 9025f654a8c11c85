"""What people and programs can do to a session. Each action checks permission itself."""

from sessions.actions.access import get_session
from sessions.actions.conversation import (
    cancel,
    deliver_callback,
    retry,
    send_message,
    start_session,
)
from sessions.actions.forks import fork, rehearse
from sessions.actions.takeover import answer_customer, hand_back, take_over
from sessions.actions.viewing import record_view, view_session

__all__ = [
    "answer_customer",
    "cancel",
    "deliver_callback",
    "fork",
    "get_session",
    "hand_back",
    "record_view",
    "rehearse",
    "retry",
    "send_message",
    "start_session",
    "take_over",
    "view_session",
]
