"""Tools with which the model itself can ask a person or hand over to one."""

from typing import Any, Literal

from agentconsole.sdk.context import Context
from agentconsole.sdk.tools import tool


@tool(effect="read")
def ask_operator(ctx: Context, question: str, choices: list[str] | None = None) -> str:
    """Ask a member of staff, not the customer, something that you cannot find out yourself.

    Args:
        question: The question, with what they need to know to answer it.
        choices: The possible answers. Leave this out for an answer in free text.
    """
    answer: Any = Literal[tuple(choices)] if choices else str
    return str(ctx.ask(question, answer=answer, code="agent_question"))


@tool(effect="read")
def hand_over(ctx: Context, reason: str) -> str:
    """Hand the conversation to a member of staff, who then answers the customer directly.

    Args:
        reason: Why a person is needed, and what has been done so far.
    """
    ctx.hand_over(reason)
    return "A member of staff took over the conversation."
