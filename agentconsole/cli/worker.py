import click
from django.conf import settings

from agentconsole.cli.options import agents_option
from agentconsole.processes import startup, worker
from agentconsole.sdk.errors import SetupError


@click.command("worker")
@agents_option
def command() -> None:
    """Run turns, as a Celery worker."""
    if not settings.CONFIG.redis_url:
        raise SetupError(
            "A worker needs REDIS_URL. Without Redis, `agentconsole serve` runs the turns itself."
        )
    startup.prepare()
    worker.work()
