"""A rule's verdict on an outside call is a call's record, which the API shows as a request."""

from importlib import import_module

import pytest
from django.apps import apps

from agentconsole.core.models import Job
from interventions.models import Interrupt
from interventions.outside.models import OutsideCall
from sessions.models import CallRecord


def listed(program, query=""):
    return [each["id"] for each in program.get(f"interrupts?{query}").json()["items"]]


def test_a_verdict_is_listed_among_the_requests_and_cannot_be_decided(program, rule, api_as):
    asked = program.propose(key="asked")
    rule('then = "allow"')
    allowed = program.propose(key="allowed")

    assert list(Interrupt.objects.all()) == [asked]
    assert listed(program) == [str(allowed.id), str(asked.id)]
    assert listed(program, "status=approved&search=refund&kind=approval") == [str(allowed.id)]
    assert listed(program, "status=rejected") == []
    decision = api_as("operator").post(f"interrupts/{allowed.id}/decision", {"action": "reject"})
    assert decision.status_code == 409


def test_another_service_does_not_see_a_verdict(program, new_program, rule):
    rule('then = "allow"')
    allowed, other = program.propose(), new_program("other", "service")
    assert (listed(other), other.get(f"interrupts/{allowed.id}").status_code) == ([], 404)


@pytest.mark.parametrize(("then", "started"), [("allow", 200), ("deny", 409)])
def test_a_verdict_that_0_1_0_stored_as_a_request_keeps_its_id(program, rule, then, started):
    rule(f'then = "{then}"')
    verdict = program.propose()
    shown = program.get(f"interrupts/{verdict.id}").json()
    verdict.opened_seq = 0
    verdict.save(force_insert=True)
    OutsideCall.objects.update(verdict=None, first=verdict, latest=verdict)
    CallRecord.objects.all().delete()

    import_module("interventions.outside.migrations.0003_move_verdicts").move_verdicts(apps, None)

    assert not Interrupt.objects.exists()
    assert program.get(f"interrupts/{verdict.id}").json() == shown
    assert program.start(verdict).status_code == started


def test_a_call_that_was_running_at_the_upgrade_still_times_out(program, console):
    program.started(timeout=60)
    Job.objects.all().delete()
    import_module("interventions.outside.migrations.0004_due_calls_as_jobs").add_jobs(apps, None)
    console.advance(61)
    assert console.request().kind == "unknown_outcome"
