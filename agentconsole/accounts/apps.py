from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "agentconsole.accounts"
    label = "console_accounts"

    def ready(self) -> None:
        for receivers in ("logins", "signin.audit_entries"):
            import_module(f"{self.name}.{receivers}")
