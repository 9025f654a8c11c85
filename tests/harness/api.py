"""The API, called inside the test's process."""

import json

import pytest
from django.test import Client

from agentconsole.accounts.people import add_person
from agentconsole.accounts.tokens import create_token


class Api:
    def __init__(self, person):
        self.person = person
        self.headers = {"Authorization": f"Bearer {create_token(person)}"}
        self._client = Client(headers=self.headers)

    def get(self, route, **query):
        return self._client.get(f"/api/v1/{route}", query_params=query)

    def post(self, route, body=b"", key=None):
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Idempotency-Key": key} if key else {}
        return self._client.generic("POST", f"/api/v1/{route}", raw, headers=headers)


@pytest.fixture
def api_as(db):
    """`api_as("service")` calls as a new person with that role."""
    return lambda role, name=None: Api(add_person(name or f"api-{role}", role))
