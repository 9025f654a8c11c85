"""The shop's tools, for any MCP client."""

from agentconsole import Gateway
from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.demo.shop import tools
from sessions import registry

NAME = "shop"
SERVICE = "mcp-client"


def register() -> str:
    """Serve the gateway, and return a new token for it."""
    gateway = Gateway(
        name=NAME,
        description="An invented electronics shop's orders. Every change waits for a person.",
        tools=[
            tools.list_orders,
            tools.search_help,
            tools.issue_refund,
            tools.cancel_order,
            tools.change_address,
        ],
    )
    registry.register(gateway)
    service = Person.objects.filter(user__username=SERVICE).first()
    service = service or people.add_person(SERVICE, Role.SERVICE, agents=[NAME], by="demo")
    return tokens.create_token(service, label="Printed by the demo")
