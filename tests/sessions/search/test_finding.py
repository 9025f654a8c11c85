import random
import re
from datetime import timedelta

import pytest

from agentconsole import Agent, Customer, tool
from agentconsole.accounts.teams.changes import add_team
from agentconsole.audit import chain
from agentconsole.audit import search as audit
from agentconsole.core import clock
from agentconsole.core.search import index
from agentconsole.core.search.excerpts import excerpt
from agentconsole.providers import ScriptedModel, call
from interventions.controls import pauses
from interventions.inbox.queries import inbox
from sessions import actions
from sessions.log.append import locked_log
from sessions.log.events import MessageReceived
from sessions.search import indexing
from sessions.search.queries import Filters, find_sessions


@tool(summary="Send it again")
def resend(order_id: int, address: dict[str, str]) -> str:
    return "Sent"


greeter = Agent(name="greeter", model=ScriptedModel(lambda _: "Hi."))
courier = Agent(
    name="courier",
    model=ScriptedModel(
        ["Sorry about the kettle.", call(resend, order_id=75247, address={"city": "Zürich"}), "OK"]
    ),
    tools=[resend],
)


@pytest.fixture
def found(console):
    def search(q="", **filters):
        return list(find_sessions(Filters(q=q, **filters), by=console.person()))

    return search


@pytest.fixture
def resent(console):
    """A session in which the customer, the agent and two people have all said something."""
    session = console.start(courier, "Lost parcel", customer=Customer("c-17", "Åsa 王芳"))
    console.send(session, "我的水壶坏了，请退款")  # noqa: RUF001
    console.decide(console.request(), comment="A goodwill gesture")
    actions.take_over(session.id, by=console.person())
    actions.answer_customer(session.id, "I have phoned the depot.", by=console.person())
    actions.hand_back(session.id, by=console.person(), note="Offer a voucher")
    console.start(greeter, "Something else")
    console.advance(indexing.QUIET.seconds)
    return session


@pytest.fixture(params=["through the index", "row by row"])
def either_way(request, monkeypatch):
    """A common word is looked for row by row, which must find the same as the index."""
    if request.param == "row by row":
        monkeypatch.setattr(index, "MAX_CANDIDATES", -1)


def test_a_session_is_found_by_what_anyone_said_and_by_arguments(either_way, resent, found):
    whole = str(resent.id)
    said = ["KETTLE", "水壶", "壶", "退款 goodwill", "depot voucher", '"phoned the depot."']
    arguments = ["#75247", "75247", "524", "zurich", "７５２４７"]  # noqa: RUF001
    about = ["arce", "åsa", "王芳", "c-17", "couri", whole, whole[:8].upper(), f"{whole[:13]} lost"]
    for text in (*said, *arguments, *about):
        assert found(text) == [resent], text
    for text in ("#75248", "壶水", "kettle something", "k%e", "kett_e", "'&|!(:*)", "\\", "\0"):
        assert found(text) == [], text


def test_the_index_misses_no_part_of_any_word(console, found):
    chance = random.Random(7)
    letters = "abAB12ßéİıΣς水壶한글が😀%_'\"\\&|!:*()-.#<>"  # noqa: RUF001
    words = ["".join(chance.choices(letters, k=chance.randint(1, 9))) for _ in range(40)]
    session = console.send(console.start(greeter), " ".join(words))
    entry = chain.record("thing.done", by=None, details={"comment": " ".join(words)})
    console.advance(indexing.QUIET.seconds)

    for word in words:
        start = chance.randrange(len(word))
        part = word[start : chance.randint(start + 1, len(word))]
        assert found(part) == [session], part
        assert entry in audit.find_entries(audit.Filters(q=part), by=None), part


def test_a_result_gives_the_line_with_the_most_words(resent, api_as):
    api = api_as("operator")

    def match(q):
        return api.get("sessions", q=q).json()["items"][0]["match"]

    assert match("水壶")["by"] == "Åsa 王芳"
    assert match("#75247")["text"] == "resend order_id: 75247, address.city: Zürich"
    assert match("the depot")["text"] == "I have phoned the depot."
    assert match("c-17") is None


def test_an_excerpt_marks_the_words_where_folding_changes_lengths():
    runs = excerpt(f"{'ß' * 300} Große\nCafé {'x' * 300}", ["grosse", "cafe"])
    assert [text for text, is_match in runs if is_match] == ["Große", "Café"]
    assert runs[0] == runs[-1] == ("…", False)


def test_a_line_far_from_the_end_opens_with_the_page_around_it(console, visitors):
    session = console.start(greeter)
    with locked_log(session.id, wakes=False) as log:
        for text in ["A <b>needle</b>", *["hay"] * 500]:
            log.append(MessageReceived(text=text))
    browser = visitors.browser("operator")

    listed = browser.get("/sessions?q=needle").text
    assert "A &lt;b&gt;<mark>needle</mark>&lt;/b&gt;" in listed
    opened = browser.get(re.search(r'class="match" href="(.+?)"', listed)[1]).text

    item = re.search(r'data-found="(.+?)"', opened)[1]
    assert "needle" in re.search(rf'<li[^>]+id="{item}".+?</li>', opened, re.S)[0]
    assert "Go to the present" in opened


def test_the_filters_on_the_page_and_in_the_api(console, visitors, api_as):
    gold = {"plan": "Gold", "shop": {"id": 7}, "tags": ["vip", "new"]}
    old = console.start(greeter, "Old", metadata=gold)
    console.advance(3 * 86400)
    taken = console.start(greeter, "Taken", metadata={"plan": "golden"})
    actions.take_over(taken.id, by=console.person())
    pauses.pause("agent", "greeter", by=console.person("supervisor"))
    held = console.start(greeter, "Held")
    yesterday = (clock.now() - timedelta(1)).date()
    browser, api = visitors.browser("operator"), api_as("operator")

    for query, expected in [
        ({"metadata": "plan=gold"}, [old]),
        ({"metadata": "shop.id = 7", "q": "old"}, [old]),
        ({"metadata": "tags=vip"}, [old]),
        ({"q": "golden"}, []),
        ({"on_hold": "true"}, [held]),
        ({"taken_over": "true"}, [taken]),
        ({"since": yesterday}, [held, taken]),
        ({"through": yesterday, "until": yesterday}, [old]),
    ]:
        ids = [str(each.id) for each in expected]
        assert re.findall(r'<tr id="session-(.+?)"', browser.get("/sessions", query).text) == ids
        assert [each["id"] for each in api.get("sessions", **query).json()["items"]] == ids
    assert "such as plan=gold" in browser.get("/sessions?metadata=gold").text
    assert api.get("sessions", metadata="gold").json()["errors"][0]["field"] == "metadata"
    assert "valid date" in browser.get("/sessions?since=March").text


def test_another_teams_words_are_not_found(console, resent, visitors):
    add_team("post", ["courier"], [console.person("operator2").name], by=None)
    for path in ("/sessions", "/inbox/history", "/api/v1/sessions"):
        for name, sees in (("operator", False), ("operator2", True)):
            headers = visitors.program(name).headers
            answer = visitors.browser(name).get(path, {"q": "kettle"}, headers=headers)
            assert ("Sorry about" in answer.text) == sees


def test_the_history_is_found_by_its_conversation_but_not_by_other_calls(
    either_way, console, visitors
):
    calls = [call(resend, order_id=number, address={}) for number in (75247, 99881)]
    helper = Agent(name="helper", model=ScriptedModel([calls, "Done."]), tools=[resend])
    boss = Agent(
        name="boss", model=ScriptedModel([call("helper", task="Go"), "OK"]), tools=[helper]
    )
    console.start(boss, "Two kettles are missing")
    first, second = console.requests()
    console.advance(indexing.QUIET.seconds)
    assert len(inbox.rows(console.person(), inbox.Filters(search="#75247")).items) == 1
    console.decide(first, comment="Goodwill")
    console.decide(second)

    def history(text):
        return set(inbox.history(console.person(), inbox.Filters(search=text)))

    assert history("kettles") == {first, second}
    assert history("kettles #75247") == history("goodwill") == history(str(first.id)) == {first}
    browser = visitors.browser("operator")
    assert "Two <mark>kettles</mark>" in browser.get("/inbox/history?q=kettles").text
    assert "No decided request matches" in browser.get("/inbox/history?through=2001-01-01").text


def test_the_audit_log_is_found_before_and_after_it_is_indexed(console):
    first = chain.record("thing.done", by="Ada", tool="refund", subject="Order #75247 退款")
    second = chain.record("thing.done", by=None, details={"order": 75247})

    def entries(text):
        return set(audit.find_entries(audit.Filters(q=text), by=None))

    for _ in range(2):
        assert entries("#75247") == {first, second}
        assert entries("ada REFUND 退") == entries(first.hash[:9]) == entries("#1") == {first}
        console.advance(1)
