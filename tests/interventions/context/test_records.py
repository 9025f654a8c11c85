"""Ids are explained from a session's earlier results, whatever the trade."""

import json

import pytest
from django.utils.html import strip_tags

from agentconsole import Agent, Context, Tool, ToolError, tool, workflow
from agentconsole.audit.models import Details
from agentconsole.providers import ScriptedModel, call
from agentconsole.sdk.schemas import SchemaArguments
from interventions import request_context
from interventions.context import loading, summaries
from interventions.inbox.panel import argument_rows
from interventions.inbox.queries import inbox
from interventions.models import Interrupt
from sessions.log import events
from sessions.log.append import locked_log

ANY = SchemaArguments({"type": "object", "properties": {"pin": {}}})
STAY = {
    "stay_id": "K7Q2PD",
    "guest_id": "g-1001",
    "rate": "saver",
    "check_in": "2027-03-12",
    "room_id": 8841027,
    "extras": [{"extra_id": "x-11", "name": "Breakfast", "price": 18}],
}
GUEST = {"name": "A Guest", "cards": {"pm_4471902": {"kind": "gift_card", "balance": 35}}}
ROOMS = [
    {"room_id": 8841027, "kind": "Double", "view": "courtyard", "price": 118},
    {"room_id": 5530918, "kind": "Suite", "view": "sea", "price": 204},
]


@pytest.fixture
def ask(console):
    """`ask(("get", args, result), ..., **args)` makes those calls, then proposes one."""

    def ask(*earlier, message="Hello", secret=(), **args):
        results = [each[2] for each in earlier]

        def give():
            if isinstance(result := results.pop(0), Exception):
                raise result
            return result

        def named(name, effect, **options):
            return Tool(lambda **_: give(), arguments=ANY, name=name, effect=effect, **options)

        reads = {each[0] for each in earlier} - {"change_stay", "pay"}
        tools = [*(named(each, "read") for each in reads), named("pay", "write")]
        tools.append(named("change_stay", "write", secret=secret))
        script = [
            *(call(name, **given) for name, given, _ in earlier),
            call("change_stay", **args),
            "Done.",
        ]
        session = console.start(
            Agent(name="desk", model=ScriptedModel(script), tools=tools), message
        )
        while results:
            console.decide(console.request(session))
        return console.request(session)

    return ask


def meaning(request, *path):
    record = request.context.record_at(path)
    return record and summaries.as_text(record.telling)


def codes(request):
    return [each.code for each in request.context.checks]


GET_STAY = ("get_stay", {"stay_id": "K7Q2PD"}, STAY)


def test_a_record_is_found_by_a_field_by_a_key_and_by_its_lookup(ask):
    request = ask(
        GET_STAY,
        ("get_guest", {"guest_id": "g-1001"}, GUEST),
        ("list_rooms", {}, ROOMS),
        stay_id="K7Q2PD",
        guest_id="g-1001",
        room_id="5530918",
        payments=[{"payment_id": "pm_4471902"}],
        extra_ids=["x-11"],
    )
    assert meaning(request, "room_id") == "Suite · sea · price 204"
    assert meaning(request, "payments", 0, "payment_id") == "A Guest · gift_card · balance 35"
    assert request.context.by_argument(request.args) == {
        "stay_id": STAY,
        "guest_id": GUEST,
        "room_id": ROOMS[1],
        "payments": [GUEST["cards"]["pm_4471902"]],
        "extra_ids": STAY["extras"],
    }
    assert (request.context.changed, codes(request)) == ("stay_id", [])
    assert [value for value, _ in request.context.choices["room_id"]] == ["8841027", "5530918"]


@pytest.mark.parametrize(
    "result",
    [
        json.dumps(STAY),
        json.dumps(json.dumps(STAY)),
        f"Found [1] stay:\n{json.dumps(STAY, indent=2)}\nThat is all.",
        str(STAY),
        {"data": {"stay": STAY}},
        {"content": json.dumps([STAY])},
    ],
)
def test_json_is_found_inside_text(ask, result):
    request = ask(("search", {"name": "A"}, result), stay_id="K7Q2PD")
    assert request.context.changed_record.fields == STAY


def test_the_newest_whole_record_wins_and_a_later_write_is_told(ask):
    moved, receipt = STAY | {"rate": "flex"}, {"stay_id": "K7Q2PD", "receipt": "r-1"}
    request = ask(
        GET_STAY, (*GET_STAY[:2], moved), ("pay", {"stay_id": "K7Q2PD"}, receipt), stay_id="K7Q2PD"
    )
    assert request.context.changed_record.fields == moved
    assert request.context.touched_by.tool == "pay"


def test_two_different_matches_are_called_ambiguous_unless_the_call_tells_them_apart(ask):
    runs = [{"train_no": "IC-40", "day": day, "seats": n} for day, n in [("Mon", 3), ("Tue", 0)]]
    vague = ask(("trains", {}, runs), train_no="IC-40")
    exact = ask(("trains", {}, runs), legs=[{"train_no": "IC-40", "day": "Tue"}])
    assert vague.context.records["train_no"].rivals == 1
    assert (
        meaning(exact, "legs", 0, "train_no"),
        exact.context.records["legs.0.train_no"].rivals,
    ) == ("seats 0", 0)


def test_a_short_number_names_only_a_record_of_its_own_kind(ask):
    tables = {"guests": [{"id": 7, "name": "A Guest"}], "rooms": [{"id": 7, "kind": "Suite"}]}
    request = ask(("load", {}, tables), room_id=7, nights=7, table_id=7)
    assert request.context.by_argument(request.args) == {"room_id": tables["rooms"][0]}


@pytest.mark.parametrize(
    "echo",
    [
        ("think", {"thought": json.dumps(STAY)}, json.dumps(STAY)),
        ("remember", {"note": STAY}, {"saved": True, "note": STAY}),
        ("get_stay", {"stay_id": "K7Q2PD"}, "Error: no stay K7Q2PD was found"),
        ("get_stay", {"stay_id": "K7Q2PD"}, {"error": "no such stay", "stay_id": "K7Q2PD"}),
        ("get_stay", {"stay_id": "K7Q2PD"}, ToolError("No stay K7Q2PD")),
    ],
)
def test_a_tool_that_echoes_the_model_is_no_source(ask, echo):
    request = ask(echo, stay_id="K7Q2PD")
    assert (request.context.records, codes(request)) == ({}, ["unknown_id"])


def test_an_id_that_was_said_or_listed_but_not_looked_up_is_to_check(ask):
    request = ask(GET_STAY, message="It is #w2378.", order_id="#W2378", guest_id="g-1001")
    [check] = request.context.checks
    assert (check.code, check.lead) == ("never_read", "#W2378 and g-1001 were never looked up.")
    assert request.context.changed is None


@pytest.mark.parametrize(
    ("result", "code", "quoted"),
    [
        ("Moved.", "same_call_ran", "“Moved.”"),
        (ToolError("No balance."), "same_call_failed", "“No balance.”"),
        ("Error: no balance", "same_call_failed", "“Error: no balance”"),
    ],
)
def test_the_same_call_earlier_is_to_check(ask, result, code, quoted):
    args = {"stay_id": "K7Q2PD", "nights": 2}
    [check] = ask(GET_STAY, ("change_stay", args, result), **args).context.checks
    assert (check.code, check.detail) == (code, quoted)


def test_another_open_request_on_the_record_is_to_check_until_it_is_decided(ask, console, api_as):
    first, second = (ask(GET_STAY, stay_id="K7Q2PD", nights=n) for n in (1, 2))
    api = api_as("operator")
    shown = api.get(f"interrupts/{second.id}").json()
    assert [(c["code"], c["interrupt"]) for c in shown["checks"]] == [
        ("same_record_open", str(first.id))
    ]
    assert shown["records"] == {"stay_id": STAY}
    assert [row.to_check for row in inbox.rows(api.person, inbox.Filters(tab="all")).items] == [
        1,
        1,
    ]
    console.decide(first, "reject")
    assert api.get(f"interrupts/{second.id}").json()["checks"] == []


def test_a_waiting_request_learns_that_its_twin_has_run(console):
    pay = tool(name="pay")(lambda amount: "Paid.")
    console.start(
        Agent(name="a", model=ScriptedModel([[call(pay, amount=5)] * 2, "Ok"]), tools=[pay])
    )
    console.decide(console.requests()[0])
    assert (codes(console.request()), console.request().check_count) == (["same_call_ran"], 1)


def test_a_secret_is_masked_in_records_and_the_audit_entry_keeps_what_was_seen(ask, console):
    request = ask(
        (*GET_STAY[:2], STAY | {"door": "code 90417"}),
        stay_id="K7Q2PD",
        pin="90417",
        room_id="r-404",
        secret=["pin"],
    )
    console.decide(request, "modify", args={"stay_id": "K7Q2PD", "room_id": "8841027"})
    seen = Details.objects.get(entry__action="interrupt.modified").data
    assert seen["records"]["stay_id"]["door"] == "code ••••••"
    assert [each["code"] for each in seen["checks"]] == ["unknown_id"]
    assert "90417" not in json.dumps([seen, Interrupt.objects.get(id=request.id).stored_context])


def test_an_id_that_was_looked_up_in_another_spelling_is_said_to_differ(ask):
    [check] = ask(GET_STAY, stay_id="#k7q2pd").context.checks
    assert (check.code, check.detail) == ("never_read", "The agent looked up K7Q2PD.")


@pytest.mark.parametrize(
    ("name", "said"),
    [("extra_ids", ["x-12 is not among the extras of K7Q2PD."]), ("add_extra_ids", [])],
)
def test_an_item_of_another_record_is_to_check_unless_it_is_being_added(ask, name, said):
    other = {"stay_id": "B81XTR", "extras": [{"extra_id": "x-12", "name": "Parking"}]}
    request = ask(
        GET_STAY,
        ("get_stay", {"stay_id": "B81XTR"}, other),
        stay_id="K7Q2PD",
        **{name: ["x-11", "x-12"]},
    )
    assert [each.text for each in request.context.checks] == said


def test_a_record_that_says_no_more_than_its_id_is_still_shown(ask):
    guest = {"wallets": {"voucher_301": {"id": "voucher_301", "source": "voucher"}}}
    request = ask(GET_STAY, ("get_guest", {}, guest), stay_id="K7Q2PD", payment_id="voucher_301")
    assert meaning(request, "payment_id") == "voucher"


def test_a_workflows_step_is_a_source(console):
    cancel = tool(name="cancel")(lambda stay_id: None)

    @workflow
    def flow(ctx: Context, message: str):
        ctx.step("load", lambda: STAY | {"note": "x" * 900}, effect="read")
        ctx.call(cancel, stay_id="K7Q2PD")

    console.start(flow)
    assert console.request().context.changed_record.fields["rate"] == "saver"


def test_a_record_is_found_in_a_huge_result(ask):
    rows = [{"room_id": f"r-{n:06}", "kind": "Double", "note": "x" * 60} for n in range(45_000)]
    assert len(json.dumps(rows)) > 5_000_000
    assert (
        ask(("list_rooms", {}, rows), room_id="r-044999").context.changed_record.fields == rows[-1]
    )


def test_a_record_is_found_at_the_start_of_a_long_session_by_reading_a_bounded_part(ask, console):
    request = ask(("get_guest", {"guest_id": "g-1001"}, GUEST), guest_id="g-1001")
    with locked_log(request.session_id, wakes=False) as log:
        for n in range(5000):
            log.append(events.CallFinished(call_id=f"other{n}", tool="look", result="Nothing"))
        request.session = log.session
        stored = request_context.columns(log, request)["stored_context"]
    assert stored["records"]["guest_id"]["fields"] == GUEST
    assert len(loading.transcript(log.session, request.args).calls) < 300


def test_a_request_that_0_1_0_opened_is_explained_when_it_is_read(ask, api_as):
    request = ask(GET_STAY, stay_id="K7Q2PD")
    Interrupt.objects.update(stored_context=None)
    assert api_as("operator").get(f"interrupts/{request.id}").json()["records"] == {"stay_id": STAY}


def test_the_panel_shows_now_and_proposed(ask, console, client):
    request = ask(
        GET_STAY,
        ("list_rooms", {}, ROOMS),
        message="Move it to the <b>suite</b>",
        stay_id="K7Q2PD",
        check_in="2027-03-19",
        rate="saver",
        room_id=5530918,
        extras=[],
    )
    client.force_login(console.person().user)
    page = " ".join(strip_tags(client.get(f"/inbox/{request.id}?part=panel").text).split())
    for expected in [
        "now 2027-03-12 → proposed 2027-03-19",
        "saver unchanged",
        "kindDouble→ Suiteviewcourtyard→ seaprice118→ 204",
        "Customer Move it to the &lt;b&gt;suite&lt;/b&gt;",
        "Stay K7Q2PD as get_stay gave it",
    ]:
        assert expected in page


def test_the_items_of_one_list_replace_those_of_another(ask):
    rooms = {str(each["room_id"]): each for each in ROOMS}
    request = ask(("list_rooms", {}, rooms), room_ids=["8841027"], new_room_ids=["5530918"])
    [line] = argument_rows.rows(request.args, request.context)[1].lines
    assert (line.old, line.value, line.differences[0]) == (
        "8841027",
        "5530918",
        ("kind", "Double", "Suite"),
    )


def test_the_timeline_of_a_long_conversation_keeps_its_start(ask, console, client):
    request = ask(
        *[("look", {"page": n}, n) for n in range(30)], message="The first words", nights=1
    )
    client.force_login(console.person().user)
    assert (
        "The first words"
        in client.get(f"/inbox/{request.id}?part=panel").text.split('id="so-far"')[1]
    )
