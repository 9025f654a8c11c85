"""A real `serve` sends its turns to a collector on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentconsole import Agent, Context, tool
from agentconsole.monitoring.tracing import spans
from agentconsole.providers import ScriptedModel, call
from tests.harness.programs import wait_until
from tests.harness.stack import Stack
from tests.release.store import AGENTS

pytestmark = pytest.mark.slow


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_turn_that_waited_through_a_restart_is_one_trace_with_no_customers_text(
    collector, tmp_path
):
    def received():
        batches = map(ExportTraceServiceRequest.FromString, list(collector.bodies))
        found = [
            s for b in batches for r in b.resource_spans for c in r.scope_spans for s in c.spans
        ]
        return found if any(not each.parent_span_id for each in found) else None

    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    env |= {"OTEL_BSP_SCHEDULE_DELAY": "50"}
    with Stack(tmp_path, production=False, agents=AGENTS, env=env) as stack:
        request = stack.wait_for_request(stack.start_session("refunder", "My zanzibar order"))
        stack.stop("web")
        stack.start("web")
        stack.decide(request, "approve")
        sent = wait_until(received)

    names = {each.span_id: each.name for each in sent}
    assert len({each.trace_id for each in sent}) == 1
    assert [(each.name, names.get(each.parent_span_id)) for each in sent] == [
        ("chat scripted", "invoke_agent refunder"),
        ("wait_for_person", "execute_tool refund"),
        ("execute_tool refund", "invoke_agent refunder"),
        ("chat scripted", "invoke_agent refunder"),
        ("invoke_agent refunder", None),
    ]
    assert not any(
        text in b"".join(collector.bodies) for text in (b"zanzibar", b"80.10", b"is refunded")
    )


def test_a_sub_agent_a_step_and_a_failure_have_their_spans(console):
    @tool(effect="read", secret="pin")
    def check(ctx: Context, pin: str):
        ctx.step("for zanzibar", lambda: 1 / 0)

    child = Agent(
        name="child", model=ScriptedModel([call(check, pin="90417"), "No."]), tools=[check]
    )
    session = console.start(
        Agent(name="top", model=ScriptedModel([call("child", task="Go"), "Ok"]), tools=[child])
    )

    def flat(span):
        return [span, *(each for inner in span.children for each in flat(inner))]

    found = flat(spans.of_turn(session, session.last_seq))
    assert [(each.name, each.error) for each in found if not each.name.startswith("chat")] == [
        ("invoke_agent top", ""),
        ("execute_tool child", ""),
        ("agent", ""),
        ("invoke_agent child", ""),
        ("execute_tool check", "crashed"),
        ("step", "crashed"),
    ]
    assert "zanzibar" not in str([each.attributes for each in found])
    assert "90417" not in str([each.content for each in found])
