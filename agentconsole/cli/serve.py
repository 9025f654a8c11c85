import click
from django.conf import settings
from django.db import connection

from agentconsole.cli.options import agents_option
from agentconsole.monitoring import checks
from agentconsole.processes import reloading, startup, web


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--reload", is_flag=True, help="Start again when an agent's code changes.")
@agents_option
def command(host: str, port: int, reload: bool) -> None:
    """Run the web process and, without REDIS_URL, the turns."""
    if reload:
        reloading.serve_and_watch(host, port)
        return
    startup.prepare(runs_turns=not settings.CONFIG.redis_url)
    advice = _advice()

    def greet(url: str) -> None:
        click.echo("\n".join([f"agentconsole is at {url}", *advice]))

    web.serve(host, port, on_ready=greet)


def _advice() -> list[str]:
    agents = checks.finding(checks.agents)
    others = [checks.admins, checks.workers] if settings.CONFIG.redis_url else [checks.admins]
    lines = [found.text for found in map(checks.finding, others) if not found.is_ok]
    connection.close()
    return [f"Agents: {agents.text}" if agents.is_ok else agents.text, *lines]
