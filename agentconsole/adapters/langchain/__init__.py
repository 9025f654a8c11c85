"""LangChain agents and LangGraph tool nodes. Needs `agentconsole[langchain]`."""

from agentconsole.adapters.langchain.middleware import ConsoleMiddleware

__all__ = ["ConsoleMiddleware"]
