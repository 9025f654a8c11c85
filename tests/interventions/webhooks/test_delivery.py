import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.db import connection

from agentconsole.audit.models import Entry
from agentconsole.core import jobs
from interventions.webhooks import addresses, changes, sending
from interventions.webhooks.delivery import JSON, WAITS
from interventions.webhooks.models import Delivery
from tests.harness.programs import wait_until

DAY = 24 * 3600


@pytest.fixture
def queue_test(console):
    return lambda webhook: changes.send_test(webhook.pk, by=console.person("admin"))


def self_signed(host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    lifetime = (now - timedelta(days=1), now + timedelta(days=1))
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, *lifetime)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + draft.sign(key, SHA256()).public_bytes(Encoding.PEM)


def seconds_until_due(delivery):
    return (delivery.due_at - delivery.log[-1].at).total_seconds()


def test_failures_back_off_then_end_and_can_be_sent_again(
    console, add_webhook, queue_test, receiver, deliver
):
    receiver.status = 503
    queued = queue_test(webhook := add_webhook())
    for attempt, wait in enumerate(WAITS, start=1):
        (delivery,) = deliver(attempt, after=DAY if attempt > 1 else 0)
        assert delivery.status == "pending"
        assert seconds_until_due(delivery) >= wait
    (delivery,) = deliver(10, after=DAY)
    assert (delivery.status, delivery.due_at, delivery.log[-1].status) == ("failed", None, 503)

    receiver.status = 204
    assert changes.send_failed_again(webhook.pk, by=console.person("admin")) == 1
    assert deliver(11)[0].status == "delivered"
    assert {post.headers["webhook-id"] for post in receiver.posts} == {str(queued.id)}


def test_retry_after_is_honoured(add_webhook, queue_test, receiver, deliver):
    receiver.status, receiver.answer_headers = 429, {"Retry-After": "900"}
    queue_test(add_webhook())
    assert seconds_until_due(deliver(1)[0]) >= 900


def test_a_redirect_is_not_followed(add_webhook, queue_test, receiver, deliver):
    receiver.status, receiver.answer_headers = 307, {"Location": f"{receiver.url}/elsewhere"}
    queue_test(add_webhook())
    assert "Redirects are not followed" in deliver(1)[0].log[0].detail
    assert [post.path for post in receiver.posts] == ["/hook"]


def test_a_receiver_that_is_gone_turns_its_webhook_off(add_webhook, queue_test, receiver, deliver):
    receiver.status = 410
    queue_test(add_webhook())
    (delivery,) = deliver(1)
    assert (delivery.status, delivery.webhook.enabled) == ("failed", False)
    assert Entry.objects.filter(action="webhook.changed", actor="system").count() == 1


def test_a_stuck_receiver_holds_up_neither_the_sweeper_nor_another_webhook(
    add_webhook, queue_test, receiver, start_job_runner
):
    delivered = Delivery.objects.filter(status="delivered")
    start_job_runner()
    stuck, healthy = add_webhook("/stuck"), add_webhook()
    for _ in range(10):
        queue_test(stuck)
    queue_test(healthy)
    wait_until(lambda: delivered.exists() and len(receiver.posts) == 5)
    assert delivered.get().webhook == healthy
    receiver.released.set()
    wait_until(lambda: delivered.count() == 11)
    assert len(receiver.posts) == 11


def test_a_delivery_waits_while_its_webhook_is_off_and_keeps_its_place_in_the_schedule(
    console, add_webhook, queue_test, receiver, deliver
):
    receiver.status = 503
    queue_test(webhook := add_webhook())
    deliver(1)
    changes.change_webhook(webhook.pk, by=console.person("admin"), enabled=False)
    assert deliver(1, after=DAY)[0].status == "pending"
    changes.change_webhook(webhook.pk, by=console.person("admin"), enabled=True)
    assert WAITS[1] <= seconds_until_due(deliver(2)[0]) < WAITS[2]


def test_sending_again_during_an_attempt_sends_it_once_more(
    console, add_webhook, queue_test, receiver, start_job_runner
):
    start_job_runner()
    queued = queue_test(webhook := add_webhook("/stuck"))
    wait_until(lambda: receiver.posts)
    changes.send_again(webhook.pk, queued.id, by=console.person("admin"))
    receiver.released.set()
    wait_until(lambda: Delivery.objects.get().status == "delivered")
    assert len(receiver.posts) == len(Delivery.objects.get().attempts) == 2


def test_a_receiver_that_never_answers_times_out(add_webhook, queue_test, deliver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.2)
    queue_test(add_webhook("/stuck"))
    assert deliver(1)[0].log[0].detail == "No answer in time."


def test_rivals_never_share_a_delivery_and_a_dead_ones_claim_lapses(
    add_webhook, queue_test, deliver
):
    def claim(_):
        try:
            return jobs.claim(JSON, str(webhook.pk))
        finally:
            connection.close()

    webhook = add_webhook()
    queued = [str(queue_test(webhook).id) for _ in range(3)]
    with ThreadPoolExecutor(8) as rivals:
        claimed = [job.key for each in rivals.map(claim, range(8)) for job in each]
    assert sorted(claimed) == sorted(queued)
    assert {each.status for each in deliver(3, after=61)} == {"delivered"}


def test_the_log_forgets_a_removed_webhook_soon_and_the_rest_after_thirty_days(
    console, add_webhook, queue_test, deliver
):
    kept = queue_test(add_webhook())
    queue_test(removed := add_webhook())
    deliver(2)
    changes.remove_webhook(removed.pk, by=console.person("admin"))
    console.advance(29 * DAY)
    assert Delivery.objects.get() == kept
    console.advance(2 * DAY)
    assert not Delivery.objects.exists()


def test_a_name_keeps_its_host_header_on_the_checked_address(
    console, add_webhook, queue_test, receiver, deliver
):
    host = f"localhost:{receiver.server_port}"
    queue_test(changes.add_webhook(f"http://{host}/a?b=c", by=console.person("admin")))
    assert deliver(1)[0].status == "delivered"
    assert (receiver.posts[0].headers["Host"], receiver.posts[0].path) == (host, "/a?b=c")


def test_the_certificate_is_checked_against_the_name_and_not_the_address(
    console, private_allowed, queue_test, receiver, deliver, tmp_path, monkeypatch
):
    pem = tmp_path / "localhost.pem"
    pem.write_bytes(self_signed("localhost"))
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(pem)
    receiver.tls = serving
    monkeypatch.setattr(sending, "_trust", lambda: ssl.create_default_context(cafile=pem))
    for host in ("localhost", "127.0.0.1"):
        url = f"https://{host}:{receiver.server_port}"
        queue_test(changes.add_webhook(url, by=console.person("admin")))
    named, numbered = deliver(2)
    assert (named.status, len(receiver.posts)) == ("delivered", 1)
    assert "CERTIFICATE_VERIFY_FAILED" in numbered.log[0].detail


def test_a_private_address_is_refused_again_at_each_attempt(
    console, add_webhook, queue_test, receiver, deliver, settings, monkeypatch
):
    saved_while_allowed = add_webhook()
    monkeypatch.setattr(settings.CONFIG, "webhooks_allow_private", False)
    # Only the resolver reads this number as 127.0.0.1.
    disguised = f"https://2130706433:{receiver.server_port}/"
    queue_test(saved_while_allowed)
    queue_test(changes.add_webhook(disguised, by=console.person("admin")))
    assert all("private address" in each.log[0].detail for each in deliver(2))
    assert receiver.posts == []


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "240.0.0.1",
        "::",
        "::1",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "ff0e::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "2002:a00:1::",
        "64:ff9b::a00:1",
    ],
)
def test_an_address_inside_a_network_is_not_public(address):
    assert not addresses.is_public(address)


@pytest.mark.parametrize("address", ["93.184.0.1", "2a00:1::1", "64:ff9b::5db8:1"])
def test_an_address_on_the_internet_is_public(address):
    assert addresses.is_public(address)
