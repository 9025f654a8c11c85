from functools import partial

from agentconsole.accounts import people
from interventions.routing import assignment, presence, router, sweep


def test_a_request_goes_to_the_least_loaded_person_who_may_decide_it(floor):
    floor.rules({"skill": "billing"})
    floor.on_duty("operator1", skills=["billing"])
    floor.on_duty("operator3")
    first, second = floor.requests(2)
    floor.on_duty("operator2", skills=["billing"])
    later = floor.requests(3)

    names = [floor.assignee(each) for each in (first, second, *later)]
    assert names == ["operator1", "operator1", "operator2", "operator2", "operator1"]
    assert [each["to"] for each in floor.audit("interrupt.assigned")] == names


def test_nobody_gets_work_without_both_saying_so_and_having_the_console_open(console, floor):
    floor.on_duty("operator1")
    floor.wait(80)
    presence.heartbeat(console.person("operator2"))
    request = floor.request()
    floor.wait(1)
    assert floor.assignee(request) is None

    presence.seen([console.person("operator1").id, console.person("operator2").id])
    floor.wait(1)
    assert floor.assignee(request) == "operator1"


def test_the_most_urgent_waiting_request_is_routed_when_someone_frees_up(console, floor):
    floor.rules({"when": "args.amount > 100", "priority": "high"})
    floor.on_duty("operator", capacity=1)
    held, normal, urgent = floor.request("1"), floor.request("2"), floor.request("500")
    assert [floor.assignee(each) for each in (held, normal, urgent)] == ["operator", None, None]

    console.decide(held)
    floor.wait(1)
    assert [floor.assignee(each) for each in (normal, urgent)] == [None, "operator"]


def test_requests_that_nobody_here_may_decide_do_not_hide_those_behind_them(floor, monkeypatch):
    monkeypatch.setattr(sweep, "_CHUNK", 2)
    floor.rules({"when": "args.amount > 100", "priority": "high", "skill": "fraud"})
    floor.requests(5, amount="500")
    behind = floor.request("1")
    floor.on_duty("operator")
    assert floor.assignee(behind) == "operator"


def test_simultaneous_requests_do_not_overfill_anyone(console, floor):
    floor.rules({"storm": "100 per 1s"})
    floor.on_duty("operator1", capacity=2)
    floor.on_duty("operator2", capacity=3)
    console.person("service")
    floor.at_once(*[partial(floor.refund, settle=False)] * 10, sweep.sweep, sweep.sweep)
    console.settle()
    names = sorted(each.assignee.name for each in console.requests() if each.assignee)
    assert names == ["operator1"] * 2 + ["operator2"] * 3


def test_someone_who_leaves_gives_back_what_was_routed_but_not_what_they_claimed(floor):
    leaver = floor.on_duty("operator1")
    routed, claimed = floor.requests(2)
    assignment.claim(claimed.id, by=leaver)
    floor.on_duty("operator2")

    presence.set_available(False, by=leaver)

    assert (floor.assignee(routed), floor.assignee(claimed)) == ("operator2", "operator1")
    assert floor.audit("interrupt.released")[0]["summary"] == "operator1 has left the queue."
    assert [each["actor"] for each in floor.audit("person.unavailable")] == ["operator1"]


def test_closing_the_console_is_leaving_and_keeping_it_open_is_not(floor):
    operator = floor.on_duty("operator")
    request = floor.request()
    for _ in range(3):
        floor.wait(60)
        presence.heartbeat(operator)
    assert floor.assignee(request) == "operator"
    floor.wait(80)
    assert floor.assignee(request) is None


def test_disabling_someone_frees_even_what_they_claimed(console, floor):
    request = floor.request()
    assignment.claim(request.id, by=console.person())
    people.disable_person("operator", by=None)
    assert floor.assignee(request) is None


def test_a_change_of_skills_or_capacity_moves_requests(console, floor):
    floor.rules({"skill": "billing"})
    floor.on_duty("operator", capacity=1)
    first, second = floor.requests(2)
    change = partial(people.update_person, "operator", by=console.person("supervisor"))

    for profile, expected in [
        ({"skills": ["billing"]}, ["operator", None]),
        ({"capacity": 2}, ["operator", "operator"]),
        ({"skills": []}, [None, None]),
    ]:
        change(**profile)
        floor.wait(1)
        assert [floor.assignee(first), floor.assignee(second)] == expected


def test_a_first_approval_frees_the_request_for_the_next_person(console, floor):
    floor.rules({"approvals": 2})
    floor.on_duty("operator1")
    request = floor.request()
    assert console.decide(request, by="operator1").assignee is None
    floor.on_duty("operator2")
    assert floor.assignee(request) == "operator2"


def test_a_reserved_request_goes_to_its_person_if_they_may_decide_it(console, floor, monkeypatch):
    floor.rules({"when": "args.amount > 100", "skill": "fraud"})
    floor.on_duty("operator1", skills=["fraud"])
    reserver = console.person("operator2")
    monkeypatch.setattr(router, "preferences", [lambda interrupt: reserver])
    assert floor.assignee(floor.request("1")) == "operator2"
    assert floor.assignee(floor.request("500")) == "operator1"


def test_people_see_who_else_is_viewing_a_request(console, floor):
    request = floor.request()
    first, second, third = (console.person(f"operator{number}") for number in (1, 2, 3))
    for person in (first, second, third):
        presence.view(request.id, by=person)
    presence.stop_viewing(request.id, by=third)
    assert presence.viewers(request.id, by=first) == [second]
    floor.wait(50)
    assert presence.viewers(request.id, by=first) == []
