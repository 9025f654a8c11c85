from agentconsole import Agent, Customer
from agentconsole.providers import ScriptedModel
from sessions.models import Session
from sessions.search import matching


def test_a_session_is_found_by_its_title_its_customer_or_the_start_of_its_id(console):
    console.add(Agent(name="greeter", model=ScriptedModel(lambda _: "Hi.")))
    wanted = console.start("greeter", "Lost parcel", customer=Customer("c-17", "Åsa 王芳"))
    console.start("greeter", "Something else")
    whole = str(wanted.id)

    for text in ("parcel", "åsa", "王芳", "c-17", whole, whole[:8].upper(), f"{whole[:13]} lost"):
        assert list(matching(Session.objects.all(), text)) == [wanted], text
