"""In-process callers: a signed-in browser, a program with a token, and the command line."""

import json

import pytest
from click.testing import CliRunner
from django.test import Client

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.cli import main
from tests.harness.api import Api


class Program(Api):
    def call(self, method, route, /, **fields):
        """Any method, as in `call("PATCH", "people/olga", capacity=3)`."""
        if method == "GET":
            return self.get(route, **fields)
        return self._client.generic(method, f"/api/v1/{route}", json.dumps(fields))


class Visitors:
    """Each person is made on first use. Their role is their name, less any digits."""

    def person(self, name):
        known = Person.objects.filter(user__username=name).first()
        return known or people.add_person(name, name.rstrip("0123456789"))

    def browser(self, name):
        client = Client()
        client.force_login(self.person(name).user)
        return client

    def program(self, name):
        return Program(self.person(name))

    def command(self, *args, stdin=""):
        return CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)


@pytest.fixture
def visitors(db):
    return Visitors()
