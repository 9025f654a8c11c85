"""The pages for people, tokens and one's own account, and the guard of every page."""

from agentconsole.accounts.pages.guard import page

__all__ = ["page"]
