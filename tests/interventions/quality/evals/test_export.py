import pytest

from agentconsole import Agent, Context, workflow
from agentconsole.providers import ScriptedModel, call
from agentconsole.runtime.masking import MASK
from interventions.quality.spot_checks import verdicts
from interventions.retention import erasure


def amounts(cases):
    return [
        (
            each["source"],
            each["proposed"]["args"]["amount"],
            each["expected"] and each["expected"]["args"]["amount"],
        )
        for each in cases
    ]


def test_each_decision_and_verdict_becomes_a_case(queue, console, evals):
    queue.rules({"then": "allow", "when": "args.amount < 10"})
    console.decide(queue.request("50"))
    console.decide(queue.request("80"), "modify", args={"order_id": "7", "amount": "40"})
    console.decide(queue.request("90"), "reject", comment="Not ours")
    queue.request("70")
    queue.refund("5")

    cases = evals.export()

    assert amounts(cases) == [
        ("approved", "50", "50"),
        ("modified", "80", "40"),
        ("rejected", "90", None),
    ]
    assert cases[2]["comment"] == "Not ours"
    assert [each["role"] for each in cases[2]["conversation"]] == ["user"]
    assert cases[1]["briefing"]["proposed"]["summary"] == "Refund $80 on order 7"
    assert "facts" not in cases[1]["briefing"]["proposed"]
    assert [each["summary"] for each in queue.audit("eval.exported")] == ["From 3 sessions"]


def test_a_spot_check_overrules_the_rule_and_the_person(queue, console, drawn, evals):
    supervisor = console.person("supervisor")
    verdicts.give(drawn("20").id, "right", by=supervisor)
    drawn("21")
    queue.rules({"spot_check": "100%"})
    request = queue.request("22")
    console.decide(request)
    verdicts.give(request.session.calls.get().spot_check.id, "wrong", by=supervisor)

    assert amounts(evals.export()) == [("spot_check", "20", "20"), ("spot_check", "22", None)]


def test_a_change_of_mind_is_not_the_agents_mistake(queue, console, evals):
    request = queue.request()
    console.send(request.session, '{"tool": "ask_limit", "args": {}}', by=console.person("service"))
    console.decide(request, "reject")

    assert evals.export() == []


def test_secrets_are_masked_and_erased_customers_are_absent(queue, console, evals):
    session = queue.call("charge", card="4111222233334444", amount=5, customer="ada")
    console.decide(console.request(session), comment="4111222233334444 is fine")
    console.decide(console.request(queue.refund(session=session)))
    console.decide(queue.request(customer="bob"))
    erasure.erase_customer("bob", by=None)

    charge, refund = evals.export()

    assert charge["proposed"]["args"] == {"card": MASK, "amount": 5}
    assert refund["conversation"][1]["calls"][0]["result"].endswith(f"Charged {MASK}")
    assert "4111" not in evals.file.read_text().replace(str(session.id), "")
    assert "2 still right" in evals.run().stdout


@pytest.mark.parametrize(("name", "agents"), [("lead", ["clerk"]), ("flow", ["flow"])])
def test_an_agent_has_its_sub_agents_calls(queue, console, evals, name, agents):
    refund = queue.tools[0]
    script = [call(refund, order_id="7", amount=5), "Done."]
    clerk = Agent(name="clerk", model=ScriptedModel(script), tools=[refund])
    lead = Agent(name="lead", model=ScriptedModel([call("clerk", task="Pay"), "Ok"]), tools=[clerk])

    @workflow
    def flow(ctx: Context, message):
        return ctx.call(refund, order_id="8", amount=6)

    for agent in (lead, flow):
        console.start(agent)
        console.decide(console.request())

    assert [each["agent"] for each in evals.export("--agent", name)] == agents
    done = evals.run()
    assert (done.exit_code, "1 skipped" in done.stdout) == (
        (2, True) if name == "flow" else (0, False)
    )
    assert queue.paid == [5, 6]


def test_a_misspelt_agent_leaves_the_file_alone(queue, visitors, evals):
    evals.file.write_text("kept")

    done = visitors.command("eval", "export", "--agent", "suport", "-o", evals.file)

    assert (done.exit_code, evals.file.read_text()) == (1, "kept")
    assert "Did you mean 'support'?" in done.output
    assert queue.audit("eval.exported") == []
