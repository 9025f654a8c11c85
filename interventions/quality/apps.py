from django.apps import AppConfig


class QualityConfig(AppConfig):
    name = "interventions.quality"
    label = "console_quality"
