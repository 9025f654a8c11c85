"""The second opinion's record in Insights."""

import pytest

from agentconsole.accounts.teams import changes as teams
from agentconsole.audit.models import Details
from interventions.quality.models import SpotCheck
from interventions.quality.second_opinion.models import Opinion
from interventions.quality.spot_checks import verdicts
from interventions.retention import expiry
from interventions.retention.erasure import erase_customer

LESS = {"args": {"order_id": "7", "amount": "5"}}


def record(visitors, name="supervisor"):
    """Each row's counts that are not zero, by what it is compared with."""
    rows = visitors.program(name).get("insights/second-opinions").json()["items"]
    return {
        row["against"]: {key: n for key, n in row.items() if isinstance(n, int) and n}
        for row in rows
    }


def mark(queue, session, verdict):
    check, checker = SpotCheck.objects.get(call__session=session), queue.console.person("admin")
    verdicts.give(check.id, verdict, by=checker, comment="I looked.")


def test_it_is_counted_against_decisions_once_they_are_made(queue, second, visitors):
    for said, action, options in [
        ("reject", "reject", {}),
        ("modify", "modify", LESS),
        ("approve", "reject", {}),
        ("reject", "approve", {}),
        ("approve", "approve", {}),
        ("gibberish", "reject", {}),
    ]:
        request = queue.request()
        second.says(said, f"It says {said} <b>.")
        queue.console.decide(request, action, **options)
    queue.request()
    overtaken = queue.request()
    second.says("approve")
    queue.console.send(
        overtaken.session, '{"tool": "none", "args": {}}', by=visitors.person("service")
    )
    queue.console.decide(overtaken, "reject")

    wrong = {"wrong": 4, "caught": 2, "missed": 1, "unsure_of_wrong": 1, "failed": 1}
    assert record(visitors) == {"decisions": wrong | {"right": 2, "false_alarms": 1, "agreed": 1}}
    browser = visitors.browser("supervisor")
    assert "result=missed" in browser.get("/insights/quality").text
    missed = browser.get("/insights/opinions?against=decisions&result=missed").text
    assert (missed.count("It says"), "It says approve &lt;b&gt;." in missed) == (1, True)


def test_a_drawn_call_gets_an_opinion_that_its_checker_does_not_see(queue, second, visitors):
    queue.rules({"then": "allow", "spot_check": "100%"})
    session = queue.refund()
    second.says("reject", "The wrong order.")
    check = SpotCheck.objects.get()

    assert (queue.paid, "Refunded" in second.prompt, record(visitors)) == ([50], False, {})
    assert "wrong order" not in visitors.browser("admin").get(f"/spot-checks/{check.id}").text
    mark(queue, session, "wrong")
    assert record(visitors) == {"spot_checks": {"wrong": 1, "caught": 1}}


def test_a_spot_check_is_compared_with_the_opinion_on_what_ran(queue, second, visitors):
    queue.rules({"spot_check": "100%"})
    request = queue.request()
    second.says("reject")
    queue.console.decide(request, "modify", **LESS)
    second.says("approve")

    mark(queue, request.session, "right")

    assert record(visitors) == {
        "decisions": {"wrong": 1, "caught": 1},
        "spot_checks": {"right": 1, "agreed": 1},
    }


@pytest.fixture
def judged(queue, second):
    """One call that an opinion held, a person approved and a spot check found wrong."""
    queue.rules({"then": "allow", "second_opinion": True, "spot_check": "100%"})
    session = queue.refund(customer="ada")
    second.says("reject", "Ada asked for less.")
    queue.console.decide(queue.console.request())
    mark(queue, session, "wrong")


def test_another_team_sees_none_of_it(queue, judged, visitors):
    assert record(visitors).keys() == {"decisions", "spot_checks"}

    teams.add_team("payments", agents=["support"], by=visitors.person("admin"))

    assert record(visitors) == {}
    for against in ("decisions", "spot_checks"):
        listed = visitors.browser("supervisor").get(f"/insights/opinions?against={against}")
        assert "No cases" in listed.text


@pytest.mark.parametrize("how", ["erasure", "retention"])
def test_erasure_and_retention_take_the_record_and_its_words(queue, second, judged, visitors, how):
    queue.refund(customer="ada")
    second.says("approve", "Ada asked for this.")
    assert "Ada asked" in str(queue.audit("call.allowed"))

    if how == "erasure":
        erase_customer("ada", by=None)
        assert "Ada asked" not in str(list(Details.objects.values_list("data")))
    else:
        expiry.set_schedule(1, by=queue.console.person("admin"))
        queue.wait(2 * 86_400)

    assert (record(visitors), Opinion.objects.count(), SpotCheck.objects.count()) == ({}, 0, 0)
