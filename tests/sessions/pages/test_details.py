"""The side of a session's page."""

from agentconsole import Agent
from agentconsole.providers import ScriptedModel
from sessions.actions.takeover import answer_customer, take_over


def test_a_persons_answers_are_not_steps_of_the_latest_turn(console, client):
    session = console.start(Agent(name="brief", model=ScriptedModel(["Hello."]), max_steps=3))
    take_over(session.id, by=(person := console.person()))
    for _ in range(4):
        answer_customer(session.id, "One moment.", by=person)
    client.force_login(person.user)

    assert ">1 of 3<" in client.get(f"/sessions/{session.id}").text
