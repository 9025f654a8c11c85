"""The environment variables, read once and checked."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Limits(BaseSettings):
    """Each is set as `AGENTCONSOLE_MAX_<NAME>`."""

    model_config = SettingsConfigDict(env_prefix="AGENTCONSOLE_MAX_", env_ignore_empty=True)

    message_chars: int = Field(100_000, gt=0)
    result_chars: int = Field(50_000, ge=200)
    attachment_bytes: int = Field(10_000_000, gt=0)
    attachments: int = Field(10, ge=0)
    calls_per_reply: int = Field(64, gt=0)
    agent_depth: int = Field(5, ge=0)


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AGENTCONSOLE_", env_ignore_empty=True)

    home: Path = Path(".agentconsole")
    secret_key: str = ""
    agents: str = ""
    database_url: str = Field("", validation_alias="DATABASE_URL")
    redis_url: str = Field("", validation_alias="REDIS_URL")
    public_url: str = ""
    lease_seconds: float = Field(30, gt=0)
    concurrency: int = Field(256, gt=0)
    limits: Limits = Field(default_factory=Limits)
