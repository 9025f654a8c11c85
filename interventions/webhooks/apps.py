from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "interventions.webhooks"
    label = "console_webhooks"
