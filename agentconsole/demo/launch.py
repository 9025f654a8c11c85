"""Fills a new demo, serves it, and prints its sign-in links."""

import logging
from datetime import timedelta

import click
from django.conf import settings
from django.db import connection
from django.urls import reverse

from agentconsole import providers
from agentconsole.accounts.models import Person
from agentconsole.core import clock
from agentconsole.core.http import banners
from agentconsole.core.http.banners import Banner
from agentconsole.demo import staff
from agentconsole.demo.agents import AGENTS, POLICY_FILES
from agentconsole.demo.shop import gateway
from agentconsole.demo.simulation import past
from agentconsole.demo.simulation.traffic import Traffic
from agentconsole.processes import startup, web
from agentconsole.providers import Model, ScriptedModel
from agentconsole.sdk.gateway import can_be_served
from interventions.policy import changes
from interventions.policy.files import read_rules
from sessions import registry

_SECONDS_PER_WORD = 0.035


def run(host: str, port: int, *, model: str | None, history: int, traffic: bool) -> None:
    real_model = providers.resolve(model) if model else None
    with web.listen(host, port) as probe:  # fail now, rather than after the filling
        port = probe.getsockname()[1]
    url = settings.CONFIG.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    for agent in AGENTS:
        registry.register(agent)
    click.echo("Setting up the demo. This takes a few seconds.", err=True)
    startup.migrate()
    if not Person.objects.exists():
        _fill(url, history)
    token = gateway.register() if can_be_served() else None
    connection.close()
    _set_models(real_model)
    speaker = f"the model {model}" if model else "a scripted model"
    notice = f"A demo, with invented data and {speaker}."
    banners.sources.append(lambda: Banner(notice))
    customers = Traffic(url)

    def greet(_: str) -> None:
        click.echo(_greeting(url, notice, token))
        if traffic:
            customers.start()

    try:
        web.serve(host, port, on_ready=greet)
    finally:
        customers.stop()


def _fill(url: str, history: int) -> None:
    """Add the staff, the policy and past sessions. Scripted models do it, so it costs nothing."""
    clock.offset = -past.SPAN - timedelta(hours=1)
    staff.hire()
    rules = [rule for path in POLICY_FILES for rule in read_rules(path.read_bytes())]
    changes.save(rules, by="demo", note="The policy files of the five examples")
    # The warehouse times out on purpose, and its traceback would be the first thing on screen.
    logging.disable(logging.WARNING)
    try:
        past.play(url, history)
    finally:
        logging.disable(logging.NOTSET)


def _set_models(real_model: Model | None) -> None:
    for agent in AGENTS:
        if isinstance(agent.model, ScriptedModel):
            agent.model.delay = _SECONDS_PER_WORD
            agent.model = real_model or agent.model


def _greeting(url: str, notice: str, token: str | None) -> str:
    lines = [f"\nThe agentconsole demo is at {url}", f"{notice}\n"]
    for name, post in staff.POSTS.items():
        lines.append(f"{click.style(name, bold=True)} {click.style(post.does, dim=True)}")
        lines.append(f"  {url}{staff.sign_in_path(name)}")
    lines.append(f"\nThe customer's side of the shop: {url}{reverse('demo-chat')}")
    if token:
        lines.append(f"\nThe shop's tools, for any MCP client: {url}/mcp/{gateway.NAME}")
        lines.append(f"  Authorization: Bearer {token}")
    else:
        lines.append("\nTo try the MCP gateway too, install agentconsole with its mcp extra.")
    lines.append("\nOpen a link to sign in. Ctrl+C ends the demo.")
    return "\n".join(lines)
