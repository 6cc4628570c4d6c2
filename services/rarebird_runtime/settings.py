"""The services' settings. Each is read from the environment as RAREBIRD_<NAME>."""

from functools import cache
from pathlib import Path

from pydantic import Field, FilePath, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from rarebird.client.home import get_home_directory
from rarebird.errors import InvalidInput
from rarebird.options import AUTO_ENCODER, DEFAULT_TEACHER, DEFAULT_TEACHER_BUDGET


class PublicSettings(BaseSettings):
    """The settings without secrets, which the launcher and the workbench also read."""

    model_config = SettingsConfigDict(env_prefix="RAREBIRD_", env_ignore_empty=True)

    monitor_listen: str | None = None
    """The address on which this process serves /metrics, /healthz and /readyz."""
    hang_seconds: float = Field(default=15, ge=0)
    """The launcher restarts a service that neither responds nor works for this long. 0 disables that."""
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_ca: FilePath | None = None
    """The CA that signed the other services' certificates. If unset, the system's root CAs are used."""


class Settings(PublicSettings):
    """All settings, including secrets and service addresses."""

    home: Path = Field(default_factory=get_home_directory)
    secret: SecretStr = Field(min_length=16)
    """Shared by the services, which reject gRPC calls without it."""
    admin_key: SecretStr | None = Field(default=None, min_length=16)
    """The registry stores it as the first API key."""

    database_url: str | None = None
    broker_url: str | None = None
    artifacts_url: str | None = None
    encoder: str = AUTO_ENCODER
    teacher: str = DEFAULT_TEACHER
    """A Hugging Face name, a directory, the model's name at `teacher_url`, or `none`."""
    teacher_url: HttpUrl | None = None
    """The base URL of an OpenAI-compatible endpoint."""
    teacher_api_key: SecretStr | None = None
    teacher_budget: int = Field(default=DEFAULT_TEACHER_BUDGET, ge=0, le=100_000)
    """The maximum number of new answers per scenario and training."""

    workbench_url: HttpUrl | None = None
    """The workbench's address as its users reach it. If set, notifications link to their stories."""

    listen: str = "127.0.0.1:0"
    """The address on which this process serves gRPC. A worker serves only health checks."""
    http_listen: str = "127.0.0.1:8400"
    registry: str = "registry:50051"
    labeler: str = "labeler:50051"
    selector: str = "selector:50051"
    endmodel: str = "endmodel:50051"
    gateway: str = "gateway:50051"

    jobs_at_once: int = Field(default=1, ge=1)
    stale_job_seconds: float = Field(default=20, ge=2)

    alert_days: int = Field(default=365, ge=1, le=36_500)
    replay_days: int = Field(default=7, ge=1, le=36_500)
    """Minimum retention of alerts, which deduplicate a replay. Jetstream replays up to 36 hours."""
    upkeep_seconds: float = Field(default=3600, gt=0)


def _read_settings[S: BaseSettings](settings_type: type[S]) -> S:
    try:
        return settings_type()
    except ValidationError as error:
        messages = [f"RAREBIRD_{str(detail['loc'][0]).upper()}: {detail['msg']}" for detail in error.errors()]
        raise InvalidInput(f"A setting cannot be used. {'; '.join(messages)}.") from None


@cache
def get_public_settings() -> PublicSettings:
    """Read the public settings once. Raise `InvalidInput` if a variable is invalid."""
    return _read_settings(PublicSettings)


@cache
def get_settings() -> Settings:
    """Read all settings once. Raise `InvalidInput` if a variable is missing or invalid."""
    return _read_settings(Settings)
