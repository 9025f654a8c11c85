from agentconsole import Agent, Customer
from agentconsole.audit.models import Details, Entry
from agentconsole.audit.verification import verify
from agentconsole.providers import ScriptedModel, call
from interventions.retention import expiry, legal_holds
from sessions import actions
from sessions.models import Session
from tests.agents.bookkeeper import bookkeeper

DAY = 86_400


def left():
    return set(Session.objects.all())


def test_sessions_are_kept_for_ever_until_an_admin_says_otherwise(console, finished):
    session = finished()
    console.advance(4000 * DAY)
    assert left() == {session}


def test_a_finished_session_expires_and_its_audit_entries_stay(console, finished, visitors):
    old = finished()
    visitors.program("admin").call("PUT", "retention", days=30)
    console.advance(20 * DAY)
    fork = console.settle(actions.fork(old.id, by=console.person("admin")))
    assert left() == {old, fork}

    console.advance(11 * DAY)
    assert left() == {fork}
    assert Details.objects.filter(entry__session_id=old.id, entry__action="call.executed").exists()
    assert Entry.objects.get(action="data.expired").details.data["sessions"] == [str(old.id)]


def test_the_audit_details_expire_too_if_asked_and_the_chain_verifies(console, finished):
    session = finished()
    expiry.set_schedule(1, includes_audit=True, by=console.person("admin"))
    console.advance(2 * DAY)
    assert Entry.objects.filter(session_id=session.id).exists()
    assert not Details.objects.filter(entry__session_id=session.id).exists()
    assert not verify().fault


def test_what_waits_or_is_held_never_expires(console, finished):
    admin = console.person("admin")
    waiting = console.start(bookkeeper, customer=Customer("c-0"))
    hold = legal_holds.place_hold(customer="c-1", reason="Case 1", by=admin)
    of_held_customer, held, _unheld = finished("c-1"), finished("c-2"), finished("c-2")
    legal_holds.place_hold(session=held.id, reason="Case 2", by=admin)
    expiry.set_schedule(1, by=admin)

    console.advance(400 * DAY)
    assert left() == {waiting, of_held_customer, held}
    legal_holds.release_hold(hold.pk, by=admin)
    console.advance(DAY)
    assert left() == {waiting, held}


def test_a_hold_on_a_sub_agent_keeps_its_family_which_then_goes_together(console):
    helper = Agent(name="helper", model=ScriptedModel(["Found it."]))
    script = ScriptedModel([call("helper", task="Look"), "Done."])
    parent = console.start(Agent(name="boss", model=script, tools=[helper]))
    admin = console.person("admin")
    hold = legal_holds.place_hold(session=parent.children.get().id, reason="Case", by=admin)
    expiry.set_schedule(1, by=admin)

    console.advance(2 * DAY)
    assert len(left()) == 2
    legal_holds.release_hold(hold.pk, by=admin)
    console.advance(DAY)
    assert not left()


def test_a_backlog_goes_in_batches(console):
    admin = console.person("admin")
    Session.objects.bulk_create(Session(agent="old", started_by=admin) for _ in range(70))
    expiry.set_schedule(1, by=admin)
    console.advance(2 * DAY)
    assert len(left()) == 20
    console.advance(1)
    assert not left()


def test_the_page_says_how_much_would_go_before_it_saves(console, finished, visitors):
    finished()
    console.advance(10 * DAY)
    admin = visitors.browser("admin")
    assert "1 finished session" in admin.post("/retention/schedule", {"days": 3}).text
    console.advance(DAY)
    assert left()
    admin.post("/retention/schedule", {"days": 3, "confirmed": ""})
    console.advance(1)
    assert not left()


def test_a_hold_needs_a_reason_and_one_thing_that_exists(visitors):
    admin = visitors.program("admin")
    unknown = "00000000-0000-0000-0000-000000000001"
    for body in (
        {"reason": "Case"},
        {"reason": " ", "customer": "c-1"},
        {"reason": "Case", "session": unknown},
        {"reason": "Case", "session": unknown, "customer": "c-1"},
    ):
        assert admin.call("POST", "holds", **body).status_code == 422
