"""Run AI agents whose risky actions wait for a person.

Importing this package does not import or configure Django.
"""

from agentconsole.sdk.agent import Agent, OutsideAgent, Workflow, workflow
from agentconsole.sdk.context import Approval, Context, Customer, SessionMessage
from agentconsole.sdk.errors import Rejected, ToolError
from agentconsole.sdk.evidence import File, Image, Link, Region, Table, Text
from agentconsole.sdk.gateway import Gateway
from agentconsole.sdk.ready_made import ask_operator, hand_over
from agentconsole.sdk.tools import Tool, tool

__all__ = [
    "Agent",
    "Approval",
    "Context",
    "Customer",
    "File",
    "Gateway",
    "Image",
    "Link",
    "OutsideAgent",
    "Region",
    "Rejected",
    "SessionMessage",
    "Table",
    "Text",
    "Tool",
    "ToolError",
    "Workflow",
    "ask_operator",
    "hand_over",
    "tool",
    "workflow",
]
