from interventions.quality.models import SpotCheck
from interventions.quality.spot_checks import verdicts


def test_each_person_has_figures_which_only_they_and_overseers_see(queue, console, visitors):
    def approve_in_the_panel(milliseconds):
        request = queue.request()
        sent = {"action": "approve", "revision": 1, "milliseconds_on_screen": milliseconds}
        sent["seen"] = request.session.last_seq
        assert browser.post(f"/inbox/{request.id}/decision", sent).status_code == 204
        console.settle()
        return request

    queue.rules({"spot_check": "100%", "storm": "1000 per 1s"})
    browser = visitors.browser("operator2")
    hasty, *_ = (approve_in_the_panel(each) for each in (400, 20_000, 30_000, "soon"))
    request = queue.request()
    console.decide(request, "modify", args=request.args | {"amount": "5"}, by="operator2")
    console.decide(queue.request(), "reject", by="operator2")
    console.decide(queue.request(), by="operator")
    first, second, *_ = SpotCheck.objects.order_by("created_at")
    verdicts.give(first.id, "wrong", by=console.person("supervisor"), comment="Not owed")
    verdicts.give(second.id, "right", by=console.person("supervisor"))

    everyone = visitors.program("supervisor").get("insights/people").json()["items"]
    assert [each["name"] for each in everyone] == ["operator", "operator2"]  # by name, not by score
    expected = {"decisions": 6, "changed": 1, "rejected": 1, "timed": 3, "too_quick": 1}
    expected |= {"median_seconds_on_screen": 20, "checked": 2, "found_wrong": 1}
    assert {key: everyone[1][key] for key in expected} == expected
    assert everyone[0]["too_quick"] == 0  # a decision over the API has no time

    own = visitors.program("operator2").get("insights/people/operator2").json()
    assert [each["interrupt"] for each in own["too_quick"]] == [str(hasty.id)]
    assert "Not owed" in browser.get("/your-figures").text
    assert browser.get(f"/spot-checks/{first.id}").status_code == 200
    assert browser.get("/your-figures?name=operator").status_code == 403
    assert visitors.program("operator").get("insights/people/operator2").status_code == 403
