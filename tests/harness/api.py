"""The API, called inside the test's process."""

import json

import pytest
from django.test import Client

from agentconsole.accounts.people import add_person
from agentconsole.accounts.tokens import create_token


class Api:
    def __init__(self, person, token=None):
        self.person = person
        self.headers = {"Authorization": f"Bearer {token or create_token(person)}"}
        self._client = Client(headers=self.headers)

    def get(self, route, **query):
        return self._client.get(f"/api/v1/{route}", query_params=query)

    def post(self, route, body=b"", key=None):
        return self._send("POST", route, body, {"Idempotency-Key": key} if key else {})

    def put(self, route, body):
        return self._send("PUT", route, body)

    def delete(self, route):
        return self._send("DELETE", route, b"")

    def _send(self, method, route, body, headers=None):
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self._client.generic(method, f"/api/v1/{route}", raw, headers=headers)


@pytest.fixture
def api_as(db):
    """`api_as("service")` calls as a new person with that role."""
    return lambda role, name=None: Api(add_person(name or f"api-{role}", role))
