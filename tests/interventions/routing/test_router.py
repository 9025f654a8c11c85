from functools import partial

from agentconsole.accounts import people
from interventions.routing import assignment, presence, router, search, sweep


def test_a_request_goes_to_the_least_loaded_person_who_may_decide_it(queue):
    queue.rules({"skill": "billing"})
    queue.on_duty("operator1", skills=["billing"])
    queue.on_duty("operator3")
    first, second = queue.requests(2)
    queue.on_duty("operator2", skills=["billing"])
    later = queue.requests(3)

    names = [queue.assignee(each) for each in (first, second, *later)]
    assert names == ["operator1", "operator1", "operator2", "operator2", "operator1"]
    assert [each["to"] for each in queue.audit("interrupt.assigned")] == names


def test_nobody_gets_work_without_both_saying_so_and_having_the_console_open(console, queue):
    queue.on_duty("operator1")
    queue.wait(80)
    presence.heartbeat(console.person("operator2"))
    request = queue.request()
    queue.wait(1)
    assert queue.assignee(request) is None

    presence.seen([console.person("operator1").id, console.person("operator2").id])
    queue.wait(1)
    assert queue.assignee(request) == "operator1"


def test_the_most_urgent_waiting_request_is_routed_when_someone_frees_up(console, queue):
    queue.rules({"when": "args.amount > 100", "priority": "high"})
    queue.on_duty("operator", capacity=1)
    held, normal, urgent = queue.request("1"), queue.request("2"), queue.request("500")
    assert [queue.assignee(each) for each in (held, normal, urgent)] == ["operator", None, None]

    console.decide(held)
    queue.wait(1)
    assert [queue.assignee(each) for each in (normal, urgent)] == [None, "operator"]


def test_requests_that_nobody_here_may_decide_do_not_hide_those_behind_them(queue, monkeypatch):
    monkeypatch.setattr(search, "_CHUNK", 2)
    queue.rules({"when": "args.amount > 100", "priority": "high", "skill": "fraud"})
    queue.requests(5, amount="500")
    behind = queue.request("1")
    queue.on_duty("operator")
    assert queue.assignee(behind) == "operator"


def test_simultaneous_requests_do_not_overfill_anyone(console, queue):
    queue.rules({"storm": "100 per 1s"})
    queue.on_duty("operator1", capacity=2)
    queue.on_duty("operator2", capacity=3)
    console.person("service")
    queue.at_once(*[partial(queue.refund, settle=False)] * 10, sweep.sweep, sweep.sweep)
    console.settle()
    names = sorted(each.assignee.name for each in console.requests() if each.assignee)
    assert names == ["operator1"] * 2 + ["operator2"] * 3


def test_someone_who_leaves_gives_back_what_was_routed_but_not_what_they_claimed(queue):
    leaver = queue.on_duty("operator1")
    routed, claimed = queue.requests(2)
    assignment.claim(claimed.id, by=leaver)
    queue.on_duty("operator2")

    presence.set_available(False, by=leaver)

    assert (queue.assignee(routed), queue.assignee(claimed)) == ("operator2", "operator1")
    assert queue.audit("interrupt.released")[0]["summary"] == "operator1 has left the queue."
    assert [each["actor"] for each in queue.audit("person.unavailable")] == ["operator1"]


def test_closing_the_console_is_leaving_and_keeping_it_open_is_not(queue):
    operator = queue.on_duty("operator")
    request = queue.request()
    for _ in range(3):
        queue.wait(60)
        presence.heartbeat(operator)
    assert queue.assignee(request) == "operator"
    queue.wait(80)
    assert queue.assignee(request) is None


def test_disabling_someone_frees_even_what_they_claimed(console, queue):
    request = queue.request()
    assignment.claim(request.id, by=console.person())
    people.disable_person("operator", by=None)
    assert queue.assignee(request) is None


def test_a_change_of_skills_or_capacity_moves_requests(console, queue):
    queue.rules({"skill": "billing"})
    queue.on_duty("operator", capacity=1)
    first, second = queue.requests(2)
    change = partial(people.update_person, "operator", by=console.person("supervisor"))

    for profile, expected in [
        ({"skills": ["billing"]}, ["operator", None]),
        ({"capacity": 2}, ["operator", "operator"]),
        ({"skills": []}, [None, None]),
    ]:
        change(**profile)
        queue.wait(1)
        assert [queue.assignee(first), queue.assignee(second)] == expected


def test_a_first_approval_frees_the_request_for_the_next_person(console, queue):
    queue.rules({"approvals": 2})
    queue.on_duty("operator1")
    request = queue.request()
    assert console.decide(request, by="operator1").assignee is None
    queue.on_duty("operator2")
    assert queue.assignee(request) == "operator2"


def test_a_reserved_request_goes_to_its_person_if_they_may_decide_it(console, queue, monkeypatch):
    queue.rules({"when": "args.amount > 100", "skill": "fraud"})
    queue.on_duty("operator1", skills=["fraud"])
    reserver = console.person("operator2")
    monkeypatch.setattr(router, "preferences", [lambda interrupt: reserver])
    assert queue.assignee(queue.request("1")) == "operator2"
    assert queue.assignee(queue.request("500")) == "operator1"


def test_people_see_who_else_is_viewing_a_request(console, queue):
    request = queue.request()
    first, second, third = (console.person(f"operator{number}") for number in (1, 2, 3))
    for person in (first, second, third):
        presence.view(request.id, by=person)
    presence.stop_viewing(request.id, by=third)
    assert presence.viewers(request.id, by=first) == [second]
    queue.wait(50)
    assert presence.viewers(request.id, by=first) == []
