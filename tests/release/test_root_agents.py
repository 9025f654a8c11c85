from importlib import import_module

from django.apps import apps

from agentconsole import Agent
from agentconsole.providers import ScriptedModel, call
from sessions import actions
from sessions.models import Session


def test_sub_agents_and_their_forks_belong_to_the_root_before_and_after_an_upgrade(console):
    def owners():
        return sorted((each.agent, each.owning_agent) for each in Session.objects.all())

    clerk = Agent(name="clerk", model=ScriptedModel(["Done."]))
    delegate = ScriptedModel([call("clerk", task="File it"), "Done."])
    helper = Agent(name="helper", model=delegate, tools=[clerk])
    script = ScriptedModel([call("helper", task="Help"), "Done."])
    console.start(Agent(name="boss", model=script, tools=[helper]))
    fork = Session.objects.get(agent="clerk")
    for _ in range(2):
        fork = console.settle(actions.fork(fork.id, by=console.person("admin")))
    console.start("clerk")
    expected = [("boss", "boss"), *[("clerk", "boss")] * 3, ("clerk", "clerk"), ("helper", "boss")]
    assert owners() == expected

    Session.objects.update(root_agent="")
    import_module("sessions.migrations.0003_root_agent").fill_root_agent(apps, None)
    assert owners() == expected
