"""Generated requests, valid and not, find no server error. `FUZZ_EXAMPLES=200` looks deeper."""

import json
import os
import socket

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from agentconsole.api import api
from agentconsole.core.http.api.bodies import render_json
from tests.agents.plumbing import parrot, treasurer

DOCUMENT = api.get_openapi_schema()
OPERATIONS = [(method, path) for path, each in DOCUMENT["paths"].items() for method in each]


@pytest.fixture(scope="module")
def schema():
    loaded = schemathesis.openapi.from_dict(json.loads(render_json(DOCUMENT)))
    loaded.app = WSGIHandler()
    return loaded


@pytest.fixture
def no_network(monkeypatch):
    """A generated webhook address must reach nothing."""

    def refuse(*args, **kwargs):
        raise socket.gaierror("Tests have no network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_causes_a_server_error(
    console, api_as, schema, no_network, monkeypatch, tmp_path, method, path
):
    monkeypatch.setenv("STACK_FOLDER", str(tmp_path))
    admin = api_as("admin")
    console.add(parrot)
    session = console.start(treasurer, by=admin.person)
    known = {
        "interrupts": console.request(session).id,
        "sessions": session.id,
        "people": console.person("operator").name,
    }
    operation = schema[path][method]
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", "5")),
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=cases, is_made_up=st.booleans())
    def send(case, is_made_up):
        real = known.get(path.split("/")[3])
        if real and case.path_parameters and not is_made_up:  # the simplest example hits a real row
            case.path_parameters[next(iter(case.path_parameters))] = str(real)
        if isinstance(case.query, dict):
            case.query.pop("wait", None)
        response = case.call(headers=admin.headers)
        assert response.status_code < 500, response.text

    send()
