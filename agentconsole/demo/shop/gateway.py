"""The shop's tools, for any MCP client."""

from agentconsole import Gateway
from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Person, Team
from agentconsole.accounts.roles import Role
from agentconsole.accounts.teams import changes
from agentconsole.demo import staff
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
    if service is None:
        service = people.add_person(SERVICE, Role.SERVICE, agents=[NAME], by="demo")
        if team := Team.objects.filter(name=staff.SHOP).first():  # a kept demo may have none
            changes.add_agent(team.pk, NAME, by=None, move=True)
    return tokens.create_token(service, label="Printed by the demo")
