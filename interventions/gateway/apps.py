from importlib import import_module

from django.apps import AppConfig


class GatewayConfig(AppConfig):
    name = "interventions.gateway"
    label = "console_gateway"

    def ready(self) -> None:
        # imported late, since it needs the models
        import_module("interventions.gateway.tracking").connect()
