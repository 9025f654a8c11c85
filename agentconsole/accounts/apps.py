from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "agentconsole.accounts"
    label = "console_accounts"

    def ready(self) -> None:
        import_module("agentconsole.accounts.logins")  # connects its receivers
