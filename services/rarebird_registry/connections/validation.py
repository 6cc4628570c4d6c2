"""Validating the spec of a source or destination, and redacting its secrets."""

from dataclasses import replace
from urllib.parse import urlsplit

from rarebird.errors import InvalidInput
from rarebird.schemas.connections import DestinationKind, DestinationSpec, SourceKind, SourceSpec
from rarebird_registry.lookups import validate_name
from rarebird_runtime.apprise_services import load_service

_MAX_SETTING_LENGTH = 8000
_REDACTION = "…"
_HTTP_SCHEMES = ("https", "http")
_URL_SCHEMES = {
    "jetstream": ("wss", "ws"),
    "x": _HTTP_SCHEMES,
    "redis": ("redis", "rediss"),
    "webhook": _HTTP_SCHEMES,
}
# These reject the body of a webhook. Discord accepts it at a URL that ends in /slack.
_APPRISE_HOSTS = ("discord.com", "discordapp.com", "chat.googleapis.com")


def validate_source(spec: SourceSpec) -> None:
    """Raise `InvalidInput` for an invalid field. No error quotes a secret or a URL."""
    _validate_shared_fields(spec)
    if spec.silence_seconds < 1:
        raise InvalidInput("The silence after which a source is reported is at least 1 second.")
    if spec.kind == SourceKind.X and not spec.secret:
        raise InvalidInput("The X filtered stream needs a bearer token as its secret.")
    if spec.kind == SourceKind.X and not all("!" <= character <= "~" for character in spec.secret or ""):
        raise InvalidInput("The secret holds a space or a character that no token has. Give the token alone.")
    if spec.resolver_url and spec.kind != SourceKind.JETSTREAM:
        raise InvalidInput("Only a Jetstream source has a handle resolver.")
    if spec.resolver_url and not _is_valid_url(spec.resolver_url, _HTTP_SCHEMES):
        raise InvalidInput("The handle resolver needs a URL like https://HOST, without spaces.")


def validate_destination(spec: DestinationSpec) -> None:
    """Raise `InvalidInput` for an invalid field. No error quotes a secret or a URL."""
    _validate_shared_fields(spec)
    if spec.digest_hour not in (None, *range(24)):
        raise InvalidInput("The hour of a daily digest is from 0 to 23, in UTC.")
    if spec.kind == DestinationKind.APPRISE:
        if spec.secret or spec.stream:
            raise InvalidInput("An Apprise destination has no secret or stream. Its URL has the credentials.")
        load_service(spec.url)
    elif (url := urlsplit(spec.url)).hostname in _APPRISE_HOSTS and not url.path.endswith("/slack"):
        raise InvalidInput(f"{url.hostname} needs a body of its own. Add the URL with the kind apprise.")


def _validate_shared_fields(spec: SourceSpec | DestinationSpec) -> None:
    validate_name(spec.name, "connection")
    if any(len(text or "") > _MAX_SETTING_LENGTH for text in (spec.url, spec.secret, spec.stream)):
        raise InvalidInput(f"A URL, secret or stream's name has at most {_MAX_SETTING_LENGTH:,} characters.")
    if spec.url.endswith(_REDACTION):
        raise InvalidInput(f"The URL ends in `{_REDACTION}`, so it is a redacted one. Give the whole URL.")
    if spec.kind == DestinationKind.APPRISE:
        # An Apprise URL may have tokens in place of a host and a port.
        if not spec.url.isprintable() or " " in spec.url:
            raise InvalidInput("An Apprise URL has no spaces or control characters. Write a space as %20.")
    elif not _is_valid_url(spec.url, _URL_SCHEMES[spec.kind]):
        raise InvalidInput(
            f"A connection of the kind {spec.kind} needs a URL like {_URL_SCHEMES[spec.kind][0]}://HOST, "
            "without spaces."
        )
    if spec.kind == "redis" and not spec.stream:
        raise InvalidInput("A Redis connection needs the name of a stream.")


def _is_valid_url(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_valid and url.isprintable() and " " not in url and len(url) <= _MAX_SETTING_LENGTH


def redact_spec[Spec: (SourceSpec, DestinationSpec)](spec: Spec) -> Spec:
    """Return `spec` without its secret, and without any part of a URL that may be one."""
    if isinstance(spec, SourceSpec) and spec.resolver_url:
        spec = replace(spec, resolver_url=_redact_url(spec.resolver_url, spec.kind))
    return replace(spec, secret=None, url=_redact_url(spec.url, spec.kind))


def _redact_url(url: str, kind: str) -> str:
    """Strip the credentials and the query, a webhook's path, and all but the scheme of an Apprise URL."""
    if kind == DestinationKind.APPRISE and not url.startswith("https://"):
        return f"{url.partition(':')[0]}://{_REDACTION}"
    parts = urlsplit(url)
    path = f"/{_REDACTION}" if kind in (DestinationKind.WEBHOOK, DestinationKind.APPRISE) else parts.path
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
