from importlib import import_module

from django.apps import AppConfig


class QualityConfig(AppConfig):
    name = "interventions.quality"
    label = "console_quality"

    def ready(self) -> None:
        import_module("interventions.quality.wiring").connect()
