from importlib import import_module

from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "interventions.insights"
    label = "console_insights"

    def ready(self) -> None:
        import_module("interventions.insights.wiring").connect()
