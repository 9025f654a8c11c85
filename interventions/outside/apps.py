from importlib import import_module

from django.apps import AppConfig


class OutsideConfig(AppConfig):
    name = "interventions.outside"
    label = "console_outside"

    def ready(self) -> None:
        # imported late, since it needs the models
        import_module("interventions.outside.wiring").connect()
