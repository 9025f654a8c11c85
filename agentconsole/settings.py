"""Django's settings, all derived from the environment variables in `config`."""

import dj_database_url

from agentconsole.config import Config

CONFIG = Config()
CONFIG.home.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = CONFIG.secret_key
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "agentconsole.core",
    "agentconsole.accounts",
    "agentconsole.audit",
    "sessions",
    "interventions",
    "interventions.policy",
    "interventions.insights",
    "interventions.outside",
    "interventions.webhooks",
    "interventions.retention",
]

DATABASES = {
    "default": dj_database_url.parse(CONFIG.database_url)
    if CONFIG.database_url
    else {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": CONFIG.home / "console.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
}

CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
