"""Finds a model's files in a directory, or downloads them from the Hugging Face Hub."""

from pathlib import Path

from rarebird.errors import Unavailable
from rarebird.options import DEFAULT_TEACHER, STATIC_ENCODER, TRANSFORMER_ENCODER

_PINNED_REVISIONS = {
    TRANSFORMER_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9",
    STATIC_ENCODER: "bf8b056651a2c21b8d2565580b8569da283cab23",
    DEFAULT_TEACHER: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
}
# A larger HF_HUB_ETAG_TIMEOUT overflows epoll's timeout.
_MAX_ETAG_TIMEOUT = 24 * 3600


def resolve_revision(name: str) -> tuple[str, str | None]:
    """Split `repository@revision`. A default model has a pinned revision, and any other uses `main`."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_ETAG_TIMEOUT)
    repository, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    return repository, revision or _PINNED_REVISIONS.get(repository)


def read_model_file(name: str, file_name: str) -> bytes | None:
    """Return a file of the model `name`, or `None` if it has none. Raise `Unavailable` on any other error."""
    if Path(name).is_dir():
        return path.read_bytes() if (path := Path(name, file_name)).exists() else None
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import LocalEntryNotFoundError

    repository, revision = resolve_revision(name)
    try:
        return Path(hf_hub_download(repository, file_name, revision=revision)).read_bytes()
    except Exception as error:  # huggingface_hub also propagates HTTP client errors and `OSError`.
        responses = [getattr(cause, "response", None) for cause in (error, error.__cause__)]
        is_absent = any(getattr(response, "status_code", None) == 404 for response in responses)
        # Offline, a model that is in the cache consists of the files that are there.
        is_cached_offline = (
            constants.HF_HUB_OFFLINE
            and isinstance(error, LocalEntryNotFoundError)
            and isinstance(try_to_load_from_cache(repository, "tokenizer.json", revision=revision), str)
        )
        is_known_absent = try_to_load_from_cache(repository, file_name, revision=revision) is not None
        if is_absent or is_cached_offline or is_known_absent:
            return None
        raise Unavailable(f"`{name}` could not be downloaded ({type(error).__name__}).") from error
