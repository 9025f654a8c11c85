"""The HTTP routes of agents and sessions."""

from sessions.api.routes import router

__all__ = ["router"]
