from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "agentconsole.core"
    label = "console_core"
