import json

import pytest
from django.conf import settings

from sessions.models import Session


def _start(**more):
    return {"agent": "parrot", "message": "Hello", **more}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b"", "body"),
        (b"{", "body"),
        (b"[]", "body"),
        (b"\xff\xfe\xfd", "body"),
        (b'{"agent": "parrot", "message": "a", "metadata": {"n": NaN}}', "body"),
        (b'{"metadata":' + b"[" * 65 + b"]" * 65 + b"}", "body"),
        (b"[" * 100_000, "body"),
        ({"agent": "parrot"}, "message"),
        (_start(mesage="typo"), "mesage"),
        (_start(agent="parot"), "agent"),
        (_start(customer={"name": "No id"}), "customer.id"),
        (_start(customer={"id": ["c1"]}), "customer.id"),
        (_start(files=[{"name": "a.txt", "content": "not base64!"}]), "files.0.content"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused_naming_the_field(shop, body, field):
    refusal = shop.post("sessions", body)

    assert (refusal.status_code, refusal["Content-Type"]) == (422, "application/problem+json")
    assert [error["field"] for error in refusal.json()["errors"]] == [field]
    assert not Session.objects.exists()


def test_any_text_and_any_integer_come_back_as_they_were_sent(shop):
    odd = "\x00 \ud800 \u2028 退款"
    metadata = {"z": odd, "a": 2**70, odd: 0.1}

    session = shop.post("sessions", _start(message=odd, metadata=metadata)).json()["id"]

    assert list(shop.get(f"sessions/{session}").json()["metadata"].items()) == [*metadata.items()]
    assert shop.get(f"sessions/{session}/events").json()["items"][0]["data"]["text"] == odd


def test_a_body_saved_with_a_byte_order_mark_is_read(shop):
    assert shop.post("sessions", json.dumps(_start()).encode("utf-8-sig")).status_code == 201


def test_a_wrong_token_is_401(db, client):
    nobody = client.get("/api/v1/sessions", headers={"Authorization": "Bearer wrong"})

    assert (nobody.status_code, nobody["WWW-Authenticate"]) == (401, "Bearer")


def test_past_the_rate_only_that_user_is_refused(shop, api_as, client, monkeypatch):
    monkeypatch.setattr(settings.CONFIG.limits, "requests_per_second", 1)
    monkeypatch.setattr("agentconsole.core.http.rates.monotonic", lambda: 0.0)
    operator = api_as("operator")
    client.force_login(operator.person.user)

    assert [shop.get("agents").status_code for _ in range(3)] == [200, 200, 429]
    assert shop.get("agents")["Retry-After"] == "1"
    assert [client.get("/nowhere").status_code for _ in range(3)] == [404, 404, 429]
