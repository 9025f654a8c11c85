import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentconsole import Agent, Customer, tool, workflow
from agentconsole.providers import ScriptedModel, call
from sessions.log import events
from sessions.models import Session
from tests.harness.timeline import words_of

HTMX = {"HX-Request": "true"}


@tool
def pay() -> str:
    """Write."""
    return "Paid"


@workflow
def courier(ctx, message):
    """Waits for a parcel."""
    return repr(ctx.receive("delivered"))


@pytest.fixture(autouse=True)
def clerk(console, client):
    client.force_login(console.person("supervisor").user)
    return console.add(Agent(name="clerk", model=ScriptedModel([call(pay), "Done."]), tools=[pay]))


def start(client, **fields):
    return client.post("/sessions/new", {"agent": "clerk", "author": "customer", **fields})


def test_a_session_starts_with_any_agent_and_its_message_as_typed(console, client):
    console.add(courier)
    assert "courierWaits for a parcel." in words_of(client.get("/sessions/new").text)

    customer = {"customer_name": " Ada ", "customer_url": "shop.test/ada"}
    response = start(client, agent="courier", message="A\r\n\0B", metadata='{"n": 1}', **customer)

    session = console.settle(Session.objects.get())
    assert response.url == f"/sessions/{session.id}"
    assert session.customer == Customer("Ada", "Ada", "https://shop.test/ada")
    assert session.metadata == {"n": 1}
    assert console.events(session, events.MessageReceived)[0].text == "A\n\0B"


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"metadata": "{channel: web}"}, "This is not JSON"),
        ({"metadata": "[1]"}, "Write an object"),
        ({"agent": "nobody"}, "Choose one of these agents"),
        ({"customer_url": "https://shop.test"}, "customer.id"),
    ],
)
def test_a_bad_start_names_the_cause_and_keeps_the_message(client, fields, said):
    response = start(client, message="A long story", **fields)

    assert response.status_code == 422
    assert said in response.text
    assert "A long story" in response.text
    assert not Session.objects.exists()


@pytest.mark.parametrize(("if_busy", "status"), [("queue", "open"), ("preempt", "cancelled")])
def test_a_message_waits_or_interrupts_as_chosen(console, client, if_busy, status):
    session = console.start("clerk")
    request = console.request()

    form = {"text": "Wait", "author": "staff", "if_busy": if_busy}
    assert client.post(f"/sessions/{session.id}/send", form).status_code == 204

    console.settle()
    request.refresh_from_db()
    assert request.status == status
    assert console.events(session, events.MessageReceived)[-1].author == "staff"


def test_only_whoever_took_over_can_answer_the_customer(console, client):
    session = console.start("clerk")

    form = {"text": "Hello", "author": "agent"}
    response = client.post(f"/sessions/{session.id}/send", form, headers=HTMX)

    assert response.status_code == 409
    assert "Take it over first" in response.text


@pytest.mark.parametrize(
    ("typed", "received"), [("", "None"), ("the porch", "'the porch'"), (' {"n": 1} ', "{'n': 1}")]
)
def test_a_callback_is_json_or_else_text(console, client, typed, received):
    session = console.start(courier)

    client.post(f"/sessions/{session.id}/callback", {"name": "delivered", "value": typed})

    assert console.ending(console.settle(session)).text == received


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", "disguised.png"])
def test_an_attachment_can_never_run_as_a_page(console, client, name):
    upload = SimpleUploadedFile(name, b"<script>1</script>", "text/html")
    page = client.get(start(client, message="Look", files=upload).url).text
    console.settle()

    response = client.get(re.search(r'"(/sessions/[^"]+/files/[^"]+)"', page)[1])

    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment")
    assert "sandbox" in response["Content-Security-Policy"]
    assert response["X-Content-Type-Options"] == "nosniff"


def test_the_past_is_shown_without_the_future_and_cannot_be_steered(console, client):
    session = console.start("clerk")
    asked_at = session.last_seq
    console.decide(console.request())

    page = client.get(f"/sessions/{session.id}?at={asked_at}").text

    assert "pay is waiting for a decision" in words_of(page)
    assert not re.search("Done\\.|data-socket|composer|Approved by", page)
    assert client.get(f"/sessions/{session.id}?at=soon").status_code == 422
    assert "Done." in client.get(f"/sessions/{session.id}?at=9999").text


def test_the_list_is_searched_and_filtered_in_a_fixed_number_of_queries(
    console, client, django_assert_num_queries, django_assert_max_num_queries
):
    def titles(query):
        return re.findall(r'href="/sessions/[-\w]{36}"><bdi>(.*?)<', client.get(query).text)

    console.start("clerk", "退款 100%", customer=Customer("c1", "Ada"))
    with django_assert_max_num_queries(20) as few:
        assert titles("/sessions") == ["退款 100%"]
    expected = len(few)
    starter = console.person("service")
    Session.objects.bulk_create(
        Session(agent="other", title=f"Old {n}", started_by=starter) for n in range(60)
    )

    with django_assert_num_queries(expected):
        assert len(titles("/sessions")) == 50
    for query in ("q=退款", "q=ada+%25", "status=waiting", "agent=clerk", "customer=c1"):
        assert titles(f"/sessions?{query}") == ["退款 100%"]
    assert "No session matches" in client.get("/sessions?q=%00").text
    older = re.search(r'href="(\?cursor=[^"]+)"', client.get("/sessions").text)[1]
    assert len(titles(f"/sessions{older}")) == 11
