import pytest

from agentconsole import Agent, Customer, tool
from agentconsole.audit import indexing as audit_indexing
from agentconsole.audit.models import Details
from agentconsole.core.search import index
from agentconsole.providers import ScriptedModel, call
from interventions.retention import expiry
from interventions.retention.erasure import erase_customer
from sessions import actions
from sessions.log.append import locked_log
from sessions.log.events import MessageReceived
from sessions.models import EventRow, SearchLine, Session, SessionIndex
from sessions.search import indexing
from sessions.search.queries import matching
from tests.agents.bookkeeper import bookkeeper

SECRET = "quartz-zephyr"

greeter = Agent(name="greeter", model=ScriptedModel(lambda _: "Hi."))


@tool(effect="read", secret=["password"])
def sign_in(password: str) -> str:
    return "Signed in"


def found(text):
    return list(matching(Session.objects.all(), text))


def let_it_index(console):
    for _ in range(2):  # a sub-agent's secret sends its root round again
        console.advance(indexing.QUIET.seconds)


@pytest.mark.parametrize("in_a_sub_agent", [False, True])
def test_a_value_leaves_the_index_once_a_call_takes_it_as_a_secret(console, in_a_sub_agent):
    use = call(sign_in, password=SECRET)
    helper = Agent(name="helper", model=ScriptedModel([use, "Done."]), tools=[sign_in])
    script = ["Go on.", call("helper", task="Sign in") if in_a_sub_agent else use, "Done."]
    agent = Agent(name="doorman", model=ScriptedModel(script), tools=[sign_in, helper])
    session = console.start(agent, f"My password is {SECRET}", metadata={"typed": SECRET})
    let_it_index(console)
    assert indexing.candidates(["zephyr"]) == [session.id]

    console.send(session, "Use it")
    let_it_index(console)

    assert indexing.candidates(["zephyr"]) == found(SECRET) == []
    assert "zephyr" not in str(list(SearchLine.objects.values_list()))
    assert found("my password") == [session]


def test_a_secret_reaches_no_index_through_a_title_or_a_later_request(console):
    @tool
    def add_note(text: str): ...

    secret = SECRET.title()
    script = [call(sign_in, password=secret), call(add_note, text=f"Uses {secret}")]
    agent = Agent(name="doorman", model=ScriptedModel(script), tools=[sign_in, add_note])
    session = console.start(agent, f"My password is {secret}")
    actions.view_session(session.id, console.person())
    console.cancel(session)
    let_it_index(console)

    assert indexing.candidates(["zephyr"]) == []
    subjects = Details.objects.filter(entry__action__startswith="session.").values_list("subject")
    assert list(subjects) == [("My password is ••••••",)] * 2


@pytest.mark.parametrize("how", ["erasure", "expiry"])
def test_deleting_a_session_clears_the_indexes(console, how):
    session = console.start(bookkeeper, "A zebra", customer=Customer("c-1", "Quixote"))
    console.decide(console.request())
    let_it_index(console)
    assert indexing.candidates(["zebra"]) == [session.id]
    assert audit_indexing.candidates(["quixote"])

    if how == "erasure":
        erase_customer("c-1", by=None)
    else:
        expiry.set_schedule(1, includes_audit=True, by=console.person("admin"))
        console.advance(2 * 86400)
    let_it_index(console)
    console.start(greeter)  # it may get the deleted row's id
    let_it_index(console)

    assert indexing.candidates(["zebra"]) == audit_indexing.candidates(["quixote"]) == []
    assert not SearchLine.objects.filter(session=session.id).exists()
    assert audit_indexing.candidates(["credit_invoice"]), "an entry's tool is never erased"


def test_a_turn_writes_nothing_to_the_index_and_a_search_does_not_wait_for_the_sweep(console):
    session = console.send(console.start(greeter), "A zebra")
    assert not SessionIndex.objects.exists()
    assert found("zebra") == [session]
    console.send(session, "A yak")
    assert found("zebra yak") == [session]
    assert SearchLine.objects.filter(text="A zebra").count() == 1


def test_an_event_that_comes_while_a_session_is_indexed_is_not_lost(console, monkeypatch):
    session = console.start(greeter)

    def interfere(ids):
        with locked_log(session.id, wakes=False) as log:
            log.append(MessageReceived(text="A zebra"))
        return []

    with monkeypatch.context() as patch:
        patch.setattr(indexing, "text_sources", [interfere])
        console.advance(indexing.QUIET.seconds)

    assert found("zebra") == [session]


def test_a_log_that_cannot_be_read_holds_up_no_other(console, caplog):
    sound, broken = (console.send(console.start(greeter, title), "A zebra") for title in "AB")
    EventRow.objects.filter(session=broken, seq=1).update(version=99)

    let_it_index(console)

    assert found("zebra") == [sound]
    assert broken in found("greeter")
    assert caplog.text.count(f"{broken.id} could not be indexed") == 1


def test_a_session_with_too_many_tokens_is_still_found(console, monkeypatch):
    monkeypatch.setattr(index, "MAX_TOKENS", 30)
    session = console.start(greeter)
    for text in ("The quick brown fox jumps over the lazy dog", "A zebra"):
        console.send(session, text)
        let_it_index(console)
    assert len(SessionIndex.objects.get().tokens) == 1
    assert (found("fox zebra"), found("yak")) == ([session], [])
