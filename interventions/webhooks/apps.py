from importlib import import_module

from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "interventions.webhooks"
    label = "console_webhooks"

    def ready(self) -> None:
        import_module("interventions.webhooks.wiring").connect()
