from importlib import import_module

from django.apps import AppConfig

from agentconsole.core.http import banners


class CoreConfig(AppConfig):
    name = "agentconsole.core"
    label = "console_core"

    def ready(self) -> None:
        banners.sources.append(import_module("agentconsole.core.workers").warning)
