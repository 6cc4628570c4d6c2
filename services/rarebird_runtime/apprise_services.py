"""Validating an Apprise URL and loading its service. The URL is a secret, so no error or log quotes it."""

import logging
from typing import TYPE_CHECKING

from rarebird.errors import InvalidInput

if TYPE_CHECKING:
    from apprise import NotifyBase

# An allowlist: Apprise also has services that run programs, write to the system log or read key files.
EMAIL_SCHEMES = ("mailto", "mailtos", "o365", "azure", "brevo", "mailgun", "postmark", "resend", "sendgrid")
MARKDOWN_SCHEMES = (
    *("workflow", "workflows", "discord", "gchat", "mmost", "mmosts"),
    *("rocket", "rockets", "webex", "wxteams", "zulip"),
)
_TEXT_SCHEMES = (
    *("slack", "matrix", "matrixs", "tgram", "telegram", "zoom", "signal", "signals"),
    *("ntfy", "ntfys", "gotify", "gotifys", "pover", "pbul", "pagerduty", "opsgenie"),
    *("json", "jsons", "form", "forms", "xml", "xmls", "apprise", "apprises"),
)
_ALLOWED_SCHEMES = sorted([*EMAIL_SCHEMES, *MARKDOWN_SCHEMES, *_TEXT_SCHEMES])
_FORBIDDEN_PARAMETERS = {
    **dict.fromkeys(["template", "pgp", "pgppub", "pgpprv", "wkd"], "reads a local file"),
    **dict.fromkeys(["format", "overflow", "parse", "blocks", "emojis"], "changes how a post is escaped"),
    **dict.fromkeys(["redirect", "retry", "wait", "optional"], "overrides how Rarebird handles a failure"),
}
_DISCORD_SUPPRESS_EMBEDS = 4


def load_service(url: str) -> tuple[str, NotifyBase]:
    """Return the scheme and the Apprise service of `url`, without connecting. Raise `InvalidInput`.

    `url` may also be a service's own webhook URL, if Apprise recognises it.
    """
    from apprise import Apprise, AppriseAsset, PersistentStoreMode
    from apprise.plugins import url_to_dict

    logging.getLogger("apprise").propagate = False
    if not (arguments := url_to_dict(url)):  # type: ignore[no-untyped-call]
        raise InvalidInput(
            "Apprise cannot parse the URL. Give a Teams, Discord or Google Chat webhook URL, or one like "
            "mailtos://USER:PASSWORD@HOST?to=ADDRESS."
        )
    if (scheme := arguments["schema"]) not in _ALLOWED_SCHEMES:
        raise InvalidInput(
            f"The scheme `{scheme}` is not allowed. Use one of: {', '.join(_ALLOWED_SCHEMES)}."
        )
    for name, effect in _FORBIDDEN_PARAMETERS.items():
        if name in arguments.get("qsd", ()):
            raise InvalidInput(f"The URL's parameter `{name}` is not allowed, as it {effect}. Remove it.")
    asset = AppriseAsset(
        app_id="Rarebird",
        app_desc="Rarebird",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
        pgp_autogen=False,
        pem_autogen=False,
        storage_mode=PersistentStoreMode.MEMORY,
    )
    if scheme == "discord":
        # Discord then notifies nobody whom the message mentions, and previews no link.
        arguments |= {"parse": False, "flags": arguments.get("flags") or _DISCORD_SUPPRESS_EMBEDS}
    service = Apprise.instantiate(arguments, asset)
    if service is None or (scheme in EMAIL_SCHEMES and not getattr(service, "targets", None)):
        raise InvalidInput(
            f"The `{scheme}` URL has a missing or invalid token, sender, recipient or parameter."
        )
    return scheme, service
