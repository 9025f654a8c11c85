from importlib import import_module

from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "interventions.retention"
    label = "console_retention"

    def ready(self) -> None:
        # imported late, since it needs the models
        import_module("interventions.retention.wiring").connect()
