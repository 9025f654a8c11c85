from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "agentconsole.audit"
    label = "console_audit"
