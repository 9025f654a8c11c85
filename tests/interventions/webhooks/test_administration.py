import json

import pytest
from django.test import Client

from agentconsole.accounts.tokens import create_token
from agentconsole.audit.models import Details, Entry
from interventions.webhooks.models import Webhook

URL = "https://hooks.invalid/services/url-secret"


@pytest.fixture
def api(console):
    def api(method, route, body=None, role="admin"):
        headers = {"Authorization": f"Bearer {create_token(console.person(role))}"}
        data = "" if body is None else json.dumps(body)
        return Client().generic(method, f"/api/v1/{route}", data, headers=headers)

    return api


def test_a_webhooks_life_over_the_api_is_audited_without_its_secrets(api):
    added = api("POST", "webhooks", {"url": f" {URL}\n", "events": ["turn.finished"]})
    assert (added.status_code, added.json()["label"]) == (201, "hooks.invalid")
    route, secret = f"webhooks/{added.json()['id']}", added.json()["secret"]
    assert api("POST", f"{route}/secret").json()["secret"] != secret
    delivery = api("POST", f"{route}/test").json()
    assert api("POST", f"{route}/deliveries/{delivery['id']}/again").status_code == 202
    assert [each["id"] for each in api("GET", f"{route}/deliveries").json()["items"]] == [
        delivery["id"]
    ]
    assert api("GET", f"{route}/deliveries?status=failed").json()["items"] == []
    assert api("PATCH", route, {"enabled": False}).json()["events"] == ["turn.finished"]
    assert api("POST", f"{route}/test").status_code == 409
    shown = api("GET", "webhooks", role="auditor").text
    assert api("DELETE", route).status_code == 204
    assert (api("GET", route).status_code, Webhook.objects.get().url) == (404, "")

    entries = Entry.objects.filter(action__startswith="webhook.").order_by("seq")
    verbs = [each.action.removeprefix("webhook.") for each in entries]
    assert verbs == ["added", "secret_rotated", "tested", "sent_again", "changed", "removed"]
    shown += str(list(Details.objects.values()))
    assert "hooks.invalid" in shown
    assert "url-secret" not in shown
    assert "whsec_" not in shown


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ({"url": "hooks.invalid"}, "url", "whole address"),
        ({"url": "file:///hook"}, "url", "whole address"),
        ({"url": "https://hooks.invalid:99999"}, "url", "whole address"),
        ({"url": "https://hooks.invalid/\x00"}, "url", "whole address"),
        ({"url": "https://me:pw@hooks.invalid"}, "url", "password"),
        ({"url": "http://hooks.invalid"}, "url", "Use https"),
        ({"url": "https://127.0.0.1"}, "url", "ALLOW_PRIVATE"),
        ({"url": "https://LOCALHOST."}, "url", "ALLOW_PRIVATE"),
        ({"url": URL, "events": []}, "events", "one or more"),
        ({"url": URL, "label": "x" * 101}, "label", "100"),
    ],
)
def test_a_wrong_webhook_is_refused_by_field(api, body, field, words):
    answer = api("POST", "webhooks", body)
    (error,) = answer.json()["errors"]
    assert (answer.status_code, error["field"], Webhook.objects.count()) == (422, field, 0)
    assert words in error["message"]


@pytest.mark.parametrize("role", ["operator", "supervisor", "auditor", "service"])
def test_only_an_admin_changes_a_webhook_and_only_an_auditor_also_reads(api, role):
    route = f"webhooks/{api('POST', 'webhooks', {'url': URL}).json()['id']}"
    again = f"{route}/deliveries/{api('POST', f'{route}/test').json()['id']}/again"
    changes = [("POST", "webhooks", {"url": URL}), ("PATCH", route, {}), ("DELETE", route)]
    changes += [("POST", each) for each in (f"{route}/secret", f"{route}/test", again)]
    assert {api(*each, role=role).status_code for each in changes} == {403}
    reads = {
        api("GET", each, role=role).status_code for each in ("webhooks", f"{route}/deliveries")
    }
    assert reads == {200 if role == "auditor" else 403}


def test_an_auditors_pages_show_the_log_and_no_secret_or_button(console, api, client):
    webhook = api("POST", "webhooks", {"url": URL, "label": "<i>Ops"}).json()["id"]
    api("POST", f"webhooks/{webhook}/test")
    client.force_login(console.person("auditor").user)
    pages = client.get("/webhooks").text + client.get(f"/webhooks/{webhook}").text
    assert "A test by admin" in pages
    assert not [word for word in ("url-secret", "whsec_", "Send again", "<i>Ops") if word in pages]
    assert client.get(f"/webhooks/{webhook}/settings").status_code == 403
    assert client.post(f"/webhooks/{webhook}/remove").status_code == 403
