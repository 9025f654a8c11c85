"""Django's settings, all derived from the environment variables in `config`.

A project of your own can start with `from agentconsole.settings import *` and add to them.
"""

from typing import Any
from urllib.parse import urlsplit

from agentconsole.accounts import settings as accounts
from agentconsole.accounts.settings import *  # noqa: F403
from agentconsole.config import Config
from agentconsole.core import logs
from agentconsole.core.http.assets import static_url
from agentconsole.settings import assets, home, stores

CONFIG = Config.read()

SECRET_KEY = home.secret_key(CONFIG)
SECRET_KEY_FALLBACKS = CONFIG.old_secret_keys
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "agentconsole.urls"
ASGI_APPLICATION = "agentconsole.asgi.application"

DATABASES = {"default": stores.database(CONFIG)}
CHANNEL_LAYERS = {"default": stores.channel_layer(CONFIG)}
LOGGING = logs.configuration(CONFIG.log_format, CONFIG.log_level)

INSTALLED_APPS = [
    "agentconsole.cli",  # first, so that its `runserver` replaces Django's
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
    "agentconsole.core",
    "agentconsole.accounts",
    "agentconsole.audit",
    "sessions",
    "interventions",
    "interventions.policy",
    "interventions.quality",
    "interventions.quality.second_opinion",
    "interventions.insights",
    "interventions.outside",
    "interventions.gateway",
    "interventions.webhooks",
    "interventions.retention",
    *accounts.ACCOUNT_APPS,
]

# Each can run asynchronously, which lets long polls share a thread.
MIDDLEWARE = [
    "agentconsole.core.http.api.middleware.serve_programs",
    "corsheaders.middleware.CorsMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    *accounts.ACCOUNT_MIDDLEWARE,
    "agentconsole.core.http.rates.PageThrottle",
    "agentconsole.core.http.refusals.RefusalMiddleware",
]

TEMPLATES: list[dict[str, Any]] = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [assets.TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                *accounts.ACCOUNT_CONTEXT_PROCESSORS,
            ]
        },
    }
]

STATIC_URL = static_url(assets.STATIC_FOLDER)
STATICFILES_DIRS = [assets.STATIC_FOLDER]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 365 * 24 * 3600

# Everything about where the console is reached follows from the public URL.
_public = urlsplit(CONFIG.public_url)
_https = _public.scheme == "https"
_host = _public.hostname or "localhost"

ALLOWED_HOSTS = [f"[{_host}]" if ":" in _host else _host, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [CONFIG.public_url] if CONFIG.public_url else []
CSRF_FAILURE_VIEW = "agentconsole.core.http.refusals.stale_form"
# Cookies ignore the port, so Django's own names would clash with a user's site on localhost.
SESSION_COOKIE_NAME = "agentconsole_session"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_REDIRECT_EXEMPT = [r"^api/(?!v1/docs$)", r"^(healthz|readyz|metrics)$"]  # for programs
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
ALLAUTH_TRUSTED_PROXY_COUNT = 1 if _https else 0  # whose address sign-in limits count
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = CONFIG.limits.body_bytes
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

# Only a customer's chat is reached from other sites, with a token and never a cookie.
CORS_URLS_REGEX = r"^/api/v1/customer/"
CORS_ALLOWED_ORIGINS = CONFIG.customer_origins
CORS_ALLOW_HEADERS = ["authorization", "content-type", "idempotency-key"]
CORS_ALLOW_METHODS = ["GET", "POST"]

CONTENT_SECURITY_POLICY: dict[str, Any] = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

DEFAULT_FROM_EMAIL = CONFIG.email_from or f"agentconsole@{_host}"
globals().update(stores.email(CONFIG))
