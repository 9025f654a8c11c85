from django.http import HttpRequest
from ninja import Router

from agentconsole.accounts.models import Person

router = Router(tags=["interrupts"])


class Request(HttpRequest):
    auth: Person
