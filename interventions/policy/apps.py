from django.apps import AppConfig


class PolicyConfig(AppConfig):
    name = "interventions.policy"
    label = "console_policy"
