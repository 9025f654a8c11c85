from django.apps import AppConfig


class InsightsConfig(AppConfig):
    name = "interventions.insights"
    label = "console_insights"
