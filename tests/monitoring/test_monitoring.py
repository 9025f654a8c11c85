from click.testing import CliRunner
from django.conf import settings
from django.db import connection
from prometheus_client.parser import text_string_to_metric_families

from agentconsole import Agent, tool
from agentconsole.cli import main
from agentconsole.core import jobs
from agentconsole.core.db import disk
from agentconsole.monitoring.heartbeat import HeartbeatWriter
from agentconsole.providers import ScriptedModel, call
from interventions.models import Breaker
from interventions.notices import email
from sessions import ports
from sessions.runner.slots import Slots
from tests.harness.programs import free_port


@tool
def pay() -> str:
    """Pay."""
    return "paid"


payer = Agent(name="payer", model=ScriptedModel([call(pay), "Done"]), tools=[pay])


def test_metrics_tell_the_queue_the_steps_and_the_breakers(console, client, api_as, monkeypatch):
    heartbeat = HeartbeatWriter(console.worker.slots)
    monkeypatch.setattr(ports, "listeners", [*ports.listeners, heartbeat.time_steps])
    decided, _ = console.start(payer), console.start(payer)
    console.advance(120)
    request = console.decide(console.request(decided))
    Breaker.objects.create(scope="tool", name='o"dd\n', opened_at=request.opened_at)
    jobs.enqueue(email.EMAIL, jobs.Job(key="1"))
    heartbeat.beat()

    text = client.get("/metrics", headers=api_as("auditor").headers).text

    values = {
        (sample.name.removeprefix("agentconsole_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["open_requests", "normal"] == 1
    assert 120 <= values["decision_seconds", "0.5"] < 200
    assert 120 <= values["oldest_wait_seconds",] < 200
    assert values["step_seconds_count", heartbeat.name] == 2  # not the one that waited for a person
    assert values["sweeps_total", heartbeat.name] == values["workers",] == 1
    assert (values["due_jobs", "email"], values["due_jobs", "webhook.json"]) == (1, 0)
    assert values["breaker_open", 'o"dd\n', "tool"] == 1


def test_metrics_need_a_token_that_may_read_the_figures(client, api_as):
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers=api_as("service").headers).status_code == 403


def test_pages_and_readiness_tell_when_no_worker_is_alive(console, client, monkeypatch):
    client.force_login(console.person().user)
    HeartbeatWriter(console.worker.slots).beat()
    assert client.get("/readyz").status_code == 200
    monkeypatch.setattr(settings.CONFIG, "redis_url", f"redis://127.0.0.1:{free_port()}")
    assert "No worker is running" not in client.get("/nowhere").text

    console.advance(60)

    assert "No worker is running" in client.get("/nowhere").text
    assert failing(client) == {"redis", "workers"}


def failing(client):
    ready = client.get("/readyz")
    parts = {name for name, is_ok in ready.json().items() if not is_ok}
    assert ready.status_code == (503 if parts else 200)
    return parts


def test_readiness_fails_only_if_no_worker_has_a_slot_for_any_agent(console, client):
    console.add(payer)
    full, other = (
        HeartbeatWriter(lambda used=used: Slots(4, ["payer"] * used, is_shared=True))
        for used in (4, 0)
    )
    full.beat()
    assert failing(client) == {"slots"}
    other.name = "other"
    other.beat()
    assert failing(client) == set()


def test_readiness_fails_while_the_disk_is_full(console, client, api_as, monkeypatch):
    console.add(payer)
    service, heartbeat = api_as("service"), HeartbeatWriter(console.worker.slots)
    heartbeat.beat()
    monkeypatch.setattr(disk, "_failed_at", None)
    with monkeypatch.context() as patch:
        patch.setattr(disk, "MIN_FREE_BYTES", 10**18)
        assert failing(client) == {"disk"}

    connection.cursor().execute("PRAGMA max_page_count = 1")  # no more than it has
    body = {"agent": "payer", "message": "Pay", "metadata": {"note": "x" * 200_000}}
    assert service.post("sessions", body).status_code == 503
    connection.close()
    assert failing(client) == {"disk"}

    console.advance(61)
    heartbeat.beat()
    assert failing(client) == set()


def test_doctor_says_how_to_fix_each_fault(console, monkeypatch):
    console.add(Agent(name="keyless", model="anthropic:some-model"))
    monkeypatch.setattr(settings.CONFIG, "redis_url", f"redis://:hunter2@127.0.0.1:{free_port()}")

    done = CliRunner().invoke(main, ["doctor"])

    faults = [line for line in done.output.splitlines() if line.startswith("FAIL")]
    fixes = ["user add", "REDIS_URL", "agentconsole worker", "ANTHROPIC_API_KEY"]
    assert done.exit_code == 1
    assert all(fix in line for fix, line in zip(fixes, faults, strict=True))
    assert "hunter2" not in done.output


def test_doctor_finds_nothing_wrong_with_a_running_stack(stack):
    assert [line[:2] for line in stack.command("doctor").splitlines()] == ["ok"] * 8
