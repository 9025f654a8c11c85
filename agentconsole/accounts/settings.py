"""The Django settings for signing in, which the project's settings take in."""

from agentconsole.accounts.signin.provider import read_provider

OIDC = read_provider()

ACCOUNT_APPS = [
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
ACCOUNT_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
ACCOUNT_CONTEXT_PROCESSORS = ["agentconsole.accounts.context.person_and_permissions"]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 60 * 60

# allauth counts attempts in the cache. In the database, every process sees the same counts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "console_accounts_cachedvalue",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

ACCOUNT_ADAPTER = "agentconsole.accounts.signin.passwords.AccountAdapter"
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[agentconsole] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_SESSION_REMEMBER = True
# A whole support team may start its shift from one address.
ACCOUNT_RATE_LIMITS = {
    "login": "300/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "password_attempt": "5/5m/key",
}

MFA_ADAPTER = "agentconsole.accounts.signin.totp.MfaAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "agentconsole"
MFA_TOTP_TOLERANCE = 1

SOCIALACCOUNT_ADAPTER = "agentconsole.accounts.signin.oidc.SocialAccountAdapter"
SOCIALACCOUNT_LOGIN_ON_GET = True  # CSP's form-action would stop a form's redirect to the provider
