import pytest

from agentconsole import Agent, tool
from agentconsole.accounts import people
from agentconsole.core.problems import Forbidden, Invalid, NotFound
from interventions.controls import grant_limits, grants, pauses
from sessions import actions


@pytest.fixture
def session(console, queue):
    request = queue.request("50")
    assert grants.offer(request) == {"amount": 50}
    console.decide(request, grant=True)
    queue.paid.clear()
    return request.session


def test_a_grant_allows_that_tool_in_that_session_and_says_whose_it_is(queue, session):
    queue.refund("49.99", order_id="8", session=session)
    assert len(queue.paid) == 1
    [allowed] = queue.audit("call.allowed")
    assert allowed["rules"] == ["operator's permission for this session"]
    assert [each["bounds"] for each in queue.audit("grant.given")] == [{"amount": 50}]


@pytest.mark.parametrize("amount", ["50.01", "-5", "50.000000000000000001"])
def test_a_grant_ends_at_the_amount_that_was_shown(console, queue, session, amount):
    queue.refund(amount, session=session)
    assert (queue.paid, len(console.requests(session))) == ([], 1)


def test_a_grant_covers_no_other_tool_session_or_fork(console, queue, session):
    fork = console.settle(actions.fork(session.id, by=console.person("supervisor")))
    queue.refund("1", session=fork)
    queue.refund("1")
    queue.call("charge", card="4111", amount=1, session=session)
    assert (queue.paid, len(console.requests())) == ([], 3)


@pytest.mark.parametrize("then", ["ask", "deny"])
def test_a_grant_never_beats_a_rule(queue, session, then):
    queue.rules({"then": then})
    queue.refund("1", session=session)
    assert queue.paid == []


def test_a_grant_does_not_lift_an_allow_rules_limit(queue, session):
    queue.rules({"then": "allow", "limit": "1 per 1h"})
    queue.refund("1", session=session)
    queue.refund("2", session=session)
    assert queue.paid == [1]


def test_no_grant_is_offered_where_a_rule_asks(console, queue):
    queue.rules({})
    request = queue.request()
    assert grants.offer(request) is None
    with pytest.raises(Invalid, match="no rule asks"):
        console.decide(request, grant=True)
    assert queue.fresh(request).is_open


def test_a_grant_covers_no_other_secret(console, queue):
    session = queue.call("charge", card="4111", amount=10)
    console.decide(console.request(), grant=True)
    queue.call("charge", card="4111", amount=5, session=session)
    queue.call("charge", card="5222", amount=5, session=session)
    assert queue.paid == [("4111", 10), ("4111", 5)]


@pytest.mark.parametrize("ending", ["time", "revoked", "giver disabled", "allows suspended"])
def test_a_grant_ends(console, queue, session, ending):
    match ending:
        case "time":
            queue.wait(grants.LASTS.total_seconds())
        case "revoked":
            grants.revoke(grants.active(session.id)[0].id, by=console.person("operator2"))
        case "giver disabled":
            people.disable_person("operator", by=None)
        case _:
            pauses.pause("allow_rules", by=console.person("supervisor"))
    queue.refund("1", session=session)
    assert (queue.paid, len(console.requests())) == ([], 1)


def test_revoking_is_audited_once_and_not_open_to_an_auditor(console, queue, session):
    [grant] = grants.active(session.id)
    with pytest.raises(Forbidden):
        grants.revoke(grant.id, by=console.person("auditor"))
    grants.revoke(grant.id, by=console.person())
    with pytest.raises(NotFound):
        grants.revoke(grant.id, by=console.person())
    assert len(queue.audit("grant.revoked")) == 1


APPROVED = {
    "table": "scratch",
    "dry_run": True,
    "reason": "tidy",
    "level": 2,
    "rows": 100,
    "price": "10.00",
    "count": "50",
    "before": "2020-01-01",
    "owner": None,
    "user_id": 7,
    "note": "",
    "force": "false",
    "fee": "$5",
    "flags": ["--verbose", "--safe"],
    "lines": [{"item_id": "a", "quantity": 9}, {"item_id": "b", "quantity": 1}],
    "options": {"cascade": False},
}
SCHEMA = {
    "properties": {
        "reason": {"enum": ["tidy", "fraud"]},
        "level": {"$ref": "#/$defs/Level"},
        "price": {"type": ["number", "string"]},
        "owner": {"type": ["string", "null"]},
        "flags": {"items": {"enum": ["--verbose", "--safe"]}},
    },
    "$defs": {"Level": {"enum": [1, 2]}},
}
LIMITS = grant_limits.of_call(APPROVED, SCHEMA, secret=())


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"rows": 1, "price": "9.5"},
        {"price": 10},
        {"user_id": 8, "table": "drafts", "note": "Asked for by phone."},
        {"lines": [{"item_id": "c", "quantity": 2}]},
    ],
    ids=str,
)
def test_a_grant_covers_smaller_numbers_other_ids_and_other_free_text(change):
    assert grant_limits.allows(LIMITS, APPROVED | change)


@pytest.mark.parametrize(
    "change",
    [
        *({"dry_run": each} for each in (False, 1, None)),
        *({"table": each} for each in ("", None, ["scratch", "customers"])),
        {"force": "true"},
        {"fee": "$5,000"},
        {"reason": "fraud"},
        {"level": 1},
        *({"rows": each} for each in (0, -1, None, True, "5")),
        *({"price": each} for each in ("10.01", "1e100000", "all")),
        {"count": "5000"},
        {"before": "2030-01-01"},
        {"owner": "root"},
        *({"user_id": each} for each in (None, 0, [7, 8], "*")),
        *({"flags": each} for each in (["--verbose"], ["--safe", "--verbose"], [])),
        {"lines": []},
        {"lines": [{"item_id": "a", "quantity": 9}] * 2},
        {"lines": [{"item_id": "*", "quantity": 1}]},
        {"lines": [{"item_id": "a"}]},
        *({"options": each} for each in ({"cascade": True}, {}, {"cascade": False, "force": True})),
        {"cascade": True},
    ],
    ids=str,
)
def test_a_grant_covers_no_other_difference(change):
    assert not grant_limits.allows(LIMITS, APPROVED | change)


def test_a_flag_is_bound_even_where_the_stored_bounds_say_nothing_of_it(console, queue, client):
    ran = []

    @tool
    def purge(table: str, dry_run: bool) -> None:
        ran.append(dry_run)

    console.add(Agent(name="support", model=queue.model, tools=[purge]))
    session = queue.call("purge", table="t", dry_run=True)
    client.force_login(console.person().user)
    assert "only true" in client.get(f"/inbox/{console.request().id}").text
    console.decide(console.request(), grant=True)
    assert grants.active(session.id)[0].bounds == {}

    queue.call("purge", table="t", dry_run=True, session=session)
    queue.call("purge", table="t", dry_run=False, session=session)

    assert (ran, len(console.requests())) == ([True, True], 1)
    assert queue.audit("grant.given")[0]["limits"] == {"table": "any text", "dry_run": "only true"}


def test_the_limits_in_words_show_no_secret(console, queue):
    request = console.request(queue.call("charge", card="4111", amount=10))
    assert grants.limits(request) == {"card": "the same", "amount": "up to 10"}
