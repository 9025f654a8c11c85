from importlib import import_module

from django.apps import AppConfig


class InterventionsConfig(AppConfig):
    name = "interventions"
    label = "interventions"

    def ready(self) -> None:
        import_module("interventions.wiring").connect()  # imported late, since it needs the models
