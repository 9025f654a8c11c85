from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "interventions.retention"
    label = "console_retention"
