from importlib import import_module

from django.apps import AppConfig


class SecondOpinionConfig(AppConfig):
    name = "interventions.quality.second_opinion"
    label = "console_second_opinion"

    def ready(self) -> None:
        # imported late, since it needs the models
        import_module("interventions.quality.second_opinion.wiring").connect()
