"""In-process callers: a signed-in browser, a program with a token, and the command line."""

import pytest
from click.testing import CliRunner
from django.test import Client

from agentconsole.accounts import people, tokens
from agentconsole.accounts.models import Person
from agentconsole.cli import main


class Program(Client):
    """Calls the API: `program.call("POST", "people", name="olga")`."""

    def call(self, method, route, /, **body):
        send = getattr(self, method.lower())
        if method == "GET":
            return send(f"/api/v1/{route}", body)
        return send(f"/api/v1/{route}", body, content_type="application/json")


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
        token = tokens.create_token(self.person(name))
        return Program(headers={"Authorization": f"Bearer {token}"})

    def command(self, *args, stdin=""):
        return CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)


@pytest.fixture
def visitors(db):
    return Visitors()
