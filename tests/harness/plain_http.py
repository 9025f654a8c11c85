"""An outside agent that speaks plain HTTP to the console in this process."""

import json

import pytest
from django.test import Client

from agentconsole.accounts import tokens
from interventions import lookup
from sessions.models import Session
from tests.harness.outside import sample


class Program:
    """An outside agent that speaks plain HTTP, beginning from the body in the docs."""

    body = json.loads(sample("outside-api", "conversation", "json"))

    def __init__(self, console, name="service", role=None):
        self.console = console
        token = tokens.create_token(console.person(name, role))
        self._http = Client(headers={"Authorization": f"Bearer {token}"})

    def get(self, path):
        return self._http.get(f"/api/v1/{path}")

    def post(self, path, body=None, **options):
        return self._http.post(f"/api/v1/{path}", body or {}, "application/json", **options)

    def send(self, **changes):
        return self.post("interrupts", self.body | changes)

    def propose(self, **changes):
        answer = self.send(**changes)
        assert answer.status_code == 201, answer.json()
        return lookup.get_interrupt(answer.json()["id"], self.console.person("auditor"))

    def approved(self, **changes):
        return self.console.decide(self.propose(**changes))

    def started(self, **changes):
        request = self.approved(**changes)
        assert self.start(request).status_code == 200
        return request

    def start(self, request, **options):
        return self.post(f"interrupts/{request.id}/start", **options)

    def report(self, request, **body):
        return self.post(f"interrupts/{request.id}/outcome", body)

    def withdraw(self, request, **body):
        return self.post(f"interrupts/{request.id}/withdraw", body)

    def status(self, request):
        return Session.objects.get(id=request.session_id).status


@pytest.fixture
def new_program(console):
    return lambda *account: Program(console, *account)


@pytest.fixture
def program(new_program):
    return new_program()
