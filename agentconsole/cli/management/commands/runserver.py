from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from agentconsole.cli import main


class Command(BaseCommand):
    help = "Runs `agentconsole serve --reload`: Django's own server has no websockets or turns."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("addrport", nargs="?", default="8000", help="PORT or HOST:PORT")
        parser.add_argument("--noreload", action="store_true")

    def handle(self, *args: Any, addrport: str, noreload: bool, **options: Any) -> None:
        host, _, port = addrport.rpartition(":")
        serve = ["serve", "--host", host.strip("[]") or "127.0.0.1", "--port", port]
        main(serve if noreload else [*serve, "--reload"], prog_name="agentconsole")
