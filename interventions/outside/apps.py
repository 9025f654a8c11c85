from django.apps import AppConfig


class OutsideConfig(AppConfig):
    name = "interventions.outside"
    label = "console_outside"
