"""The log says who opened a session or a request."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agentconsole.audit.models import Details, Entry
from agentconsole.audit.verification import verify
from interventions.retention import erasure
from sessions import actions


def viewers(queue, what):
    return [each["actor"] for each in queue.audit(f"{what}.viewed")]


def test_a_view_is_recorded_once_for_each_person_and_day(console, queue, visitors):
    first = queue.request()
    console.decide(first)
    second = console.request(queue.refund(session=first.session))
    paths = [f"inbox/{first.id}", f"inbox/{second.id}", f"sessions/{first.session_id}"]
    browser = visitors.browser("operator")
    for path in paths * 2:
        assert browser.get(f"/{path}").status_code == 200
    for name in ("operator", "auditor", "service"):
        for route in (f"interrupts/{first.id}", f"sessions/{first.session_id}/events"):
            assert visitors.program(name).get(route).status_code == 200

    assert viewers(queue, "session") == ["operator", "auditor"]
    assert [(each["actor"], each["interrupt_id"]) for each in queue.audit("interrupt.viewed")] == [
        ("operator", str(first.id)),
        ("operator", str(second.id)),
        ("auditor", str(first.id)),
    ]
    queue.wait(24 * 60 * 60)
    browser.get(f"/{paths[-1]}")
    assert viewers(queue, "session") == ["operator", "auditor", "operator"]


def test_two_tabs_make_one_entry_and_a_repeat_is_one_read(console, queue):
    session, operator = queue.refund(), console.person()
    queue.at_once(*[lambda: actions.record_view(session, operator)] * 4)
    with CaptureQueriesContext(connection) as made:
        actions.record_view(session, operator)

    assert viewers(queue, "session") == ["operator"]
    assert [each["sql"].split()[0] for each in made] == ["SELECT"]


def test_a_view_is_erased_with_its_customer_even_if_it_ends_after_the_erasure(console, queue):
    session = queue.refund(customer="ada")
    actions.record_view(session, console.person())
    erasure.erase_customer("ada", by=None)
    actions.record_view(session, console.person("auditor"))

    assert Entry.objects.filter(action="session.viewed").count() == 1
    assert not Details.objects.filter(customer_id="ada").exists()
    assert not verify().fault
