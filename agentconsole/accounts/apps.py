from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "agentconsole.accounts"
    label = "console_accounts"
