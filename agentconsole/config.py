"""The environment variables, read once and checked."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from agentconsole.sdk.errors import SetupError


def _split(value: Any) -> Any:
    return list(filter(None, map(str.strip, value.split(",")))) if isinstance(value, str) else value


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Variables(BaseSettings):
    @classmethod
    def read(cls) -> Self:
        """Read the variables. A `SetupError` names a wrong one, and never repeats its value."""
        try:
            return cls()
        except ValidationError as error:
            faults = (
                f"{cls.variable(str(each['loc'][0]))} is wrong: "
                f"{each['msg'].removeprefix('Value error, ')}."
                for each in error.errors()
            )
            raise SetupError("\n".join(faults)) from None

    @classmethod
    def variable(cls, field: str) -> str:
        return field if field.isupper() else f"{cls.model_config['env_prefix']}{field.upper()}"

    @field_validator("*", mode="before")
    @classmethod
    def _trimmed(cls, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value


class Limits(Variables):
    """Each is set as `AGENTCONSOLE_MAX_<NAME>`."""

    model_config = SettingsConfigDict(env_prefix="AGENTCONSOLE_MAX_", env_ignore_empty=True)

    body_bytes: int = Field(32_000_000, ge=1000)
    json_depth: int = Field(64, ge=8, le=200)
    requests_per_second: int = Field(500, gt=0)
    websockets: int = Field(100, gt=0)
    message_chars: int = Field(100_000, gt=0)
    result_chars: int = Field(50_000, ge=200)
    attachment_bytes: int = Field(10_000_000, gt=0)
    attachments: int = Field(10, ge=0)
    calls_per_reply: int = Field(64, gt=0)
    agent_depth: int = Field(5, ge=0)
    metadata_chars: int = Field(250_000, ge=2)
    stuck_threads: int = Field(64, gt=0)


class Config(Variables):
    model_config = SettingsConfigDict(env_prefix="AGENTCONSOLE_", env_ignore_empty=True)

    home: Path = Path(".agentconsole")
    secret_key: str = Field("", repr=False)
    old_secret_keys: CommaSeparated = Field([], repr=False)
    agents: str = ""
    database_url: str = Field("", validation_alias="DATABASE_URL", repr=False)
    database_connections: int = Field(16, ge=2)
    prepare_statements: bool = True
    redis_url: str = Field("", validation_alias="REDIS_URL", repr=False)
    public_url: str = ""
    customer_origins: CommaSeparated = []
    email_url: str = Field("", repr=False)
    email_from: str = ""
    webhooks_allow_private: bool = False
    lease_seconds: float = Field(30, gt=0, le=86_400)
    drain_seconds: float = Field(25, ge=0, le=86_400)
    deploy_wait_seconds: float = Field(60, gt=0, le=86_400)
    second_opinion_seconds: float = Field(30, gt=0, le=3600)
    unanswered_seconds: int = Field(300, gt=0, le=86_400)
    concurrency: int = Field(256, gt=0)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    limits: Limits = Field(default_factory=Limits.read)

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _in_any_case(cls, word: str) -> str:
        return word.lower()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _postgres(cls, url: str) -> str:
        return _url(url, ("postgres", "postgresql"), "postgres://user:password@host:5432/name")

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, url: str) -> str:
        return url and _with_tls_options(_url(url, ("redis", "rediss"), "redis://host:6379/0"))

    @field_validator("email_url")
    @classmethod
    def _smtp(cls, url: str) -> str:
        return _url(url, ("smtp", "smtp+tls", "smtps"), "smtp+tls://user:password@host:587")

    @field_validator("public_url")
    @classmethod
    def _public(cls, url: str) -> str:
        return url and _origin(url)

    @field_validator("customer_origins")
    @classmethod
    def _origins(cls, urls: list[str]) -> list[str]:
        return [_origin(url) for url in urls]


def _with_tls_options(url: str) -> str:
    """Return a Redis URL as redis-py reads it. A `rediss://` one says how it is verified."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if parts.scheme == "redis":
        if any(name.startswith("ssl") for name in query):
            raise ValueError("its TLS options need rediss://, with a double s")
        return url
    # Celery's docs write CERT_REQUIRED, which redis-py refuses.
    demand = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ValueError("ssl_cert_reqs must be required, optional or none")
    options = urlencode(query | {"ssl_cert_reqs": demand}, quote_via=quote)
    return parts._replace(query=options).geturl()


def _origin(url: str) -> str:
    """Normalize a URL to the form in which a browser sends `Origin`."""
    parts = urlsplit(_url(url, ("http", "https"), "https://example.com").lower())
    if not parts.hostname or parts.path.strip("/") or parts.query or parts.username:
        raise ValueError("give only a scheme and a host, like https://example.com")
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _url(url: str, schemes: tuple[str, ...], example: str) -> str:
    try:
        parts = urlsplit(url)
        if not url or (parts.scheme in schemes and parts.port != 0):
            return url
    except ValueError:
        pass
    raise ValueError(f"write it like {example}, and percent-encode any password")
