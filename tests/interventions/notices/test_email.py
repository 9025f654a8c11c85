import threading
from datetime import timedelta

import pytest
from django.core.mail.backends.locmem import EmailBackend

from agentconsole.core import clock, jobs
from interventions.notices import email, mailbox
from interventions.routing import assignment
from tests.harness.programs import wait_until


def send_due():
    clock.offset += timedelta(seconds=1)
    jobs.run_due(email.EMAIL)


@pytest.fixture
def assign(console, queue, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    operator = console.person(email="operator@example.com")

    def act(request, note=""):
        return assignment.assign(
            request.id, to=operator, by=console.person("supervisor"), note=note
        )

    return act


def test_an_assignment_is_emailed_once_with_a_link_to_the_request(queue, assign, mailoutbox):
    request = assign(queue.request(), "Your customer")
    queue.at_once(*[send_due] * 3)

    [message] = mailoutbox
    assert message.to == ["operator@example.com"]
    assert (
        message.subject == "[agentconsole] supervisor assigned this to you: Refund $50 on order 7"
    )
    assert f"Your customer\nhttp://127.0.0.1:8000/inbox/{request.id}\n" in message.body


def test_following_an_emails_link_decides_nothing(console, queue, assign, mailoutbox, client):
    request = assign(queue.request())
    send_due()
    [link] = [line for line in mailoutbox[0].body.splitlines() if line.startswith("http")]
    client.force_login(console.person().user)
    assert client.get(f"{link}?action=approve").status_code == 200
    assert queue.fresh(request).is_open


def test_an_escalation_is_emailed_to_the_supervisors(console, queue, assign, mailoutbox):
    console.person("supervisor", email="supervisor@example.com")
    assignment.escalate(queue.request().id, by=console.person(), note="Fraud?")
    send_due()
    assert [each.to for each in mailoutbox] == [["supervisor@example.com"]]


def test_hostile_text_stays_text_in_an_email(queue, assign, mailoutbox):
    assign(queue.request(order_id="\u202e7\rBcc: thief@example.com\n<b>"))
    send_due()
    sent = mailoutbox[0].message()
    assert (sent["Bcc"], sent.get_content_type()) == (None, "text/plain")
    assert "[U+202E]7[U+000D]Bcc" in mailoutbox[0].subject


def test_notices_that_are_due_together_share_one_email(queue, assign, mailoutbox):
    for request in queue.requests(3):
        assign(request)
    send_due()
    assert [each.subject for each in mailoutbox] == ["[agentconsole] 3 notices"]


def test_no_email_calls_someone_to_a_request_that_has_closed(console, queue, assign, mailoutbox):
    console.decide(assign(queue.request()))
    send_due()
    assert (mailoutbox, queue.notices("operator")) == ([], [])


def test_an_email_that_failed_is_tried_again_later(queue, assign, mailoutbox, monkeypatch):
    assign(queue.request())

    def refuse(*_):
        raise ConnectionRefusedError

    with monkeypatch.context() as patched:
        patched.setattr(EmailBackend, "send_messages", refuse)
        send_due()
    send_due()
    assert mailoutbox == []
    clock.offset += timedelta(minutes=2)
    send_due()
    assert len(mailoutbox) == 1


def test_a_mail_server_that_hangs_holds_up_no_sweep_or_decision(
    console, queue, assign, monkeypatch, start_job_runner
):
    entered, answer = threading.Event(), threading.Event()
    monkeypatch.setattr(EmailBackend, "send_messages", lambda *_: entered.set() or answer.wait(60))
    request = assign(queue.request())
    try:
        clock.offset += timedelta(seconds=1)
        start_job_runner()
        assert entered.wait(60)
        console.advance(0)
        assert console.decide(request).status == "approved"
    finally:
        answer.set()
    wait_until(lambda: not jobs.Job.objects.exists())


def test_people_dismiss_only_their_own_notices(console, queue, assign):
    assign(queue.request())
    [notice] = queue.notices("operator")
    mailbox.mark_read([notice.id], by=console.person("supervisor"))
    assert queue.notices("operator") == [notice]
    mailbox.mark_read([notice.id], by=console.person())
    assert queue.notices("operator") == []
