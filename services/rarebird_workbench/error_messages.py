"""Rewrite the API's messages, which address CLI users and operators, in the terms of the workbench."""

import re

from rarebird_workbench.formatting import format_sentence

_LABEL_BY_PARAMETER = {
    "--text-column": "Text column",
    "--id-column": "Id column",
    "--date-order": "Date order",
    "min_score": "Lowest score",
    "search": "Search",
    "sentence": "What are you looking for?",
    "since": "From (UTC)",
    "until": "To (UTC)",
}
_REMEDY_BY_COMMAND = {
    "alerts": "See the Alerts page.",
    "entities": "See the Entities page.",
    "mutes": "See the Alerts page.",
    "posts": "Add some on the Start page.",
    "releases": "See the Releases page.",
    "rules": "Write rules on the Rules page.",
    "sources": "See the Connections page.",
    "destinations": "See the Connections page.",
    "status": "Try again, and tell the server's operator if it persists.",
    "train": "Train one on the Releases page.",
}
_PARAMETERS = "|".join(_LABEL_BY_PARAMETER)
# The alternatives are tried in order at each position. `quoted` skips the user's text in backticks.
_TOKEN = re.compile(
    rf"""(?<=\.\ )[A-Z][^.`]*`rarebird\ (?P<command>[a-z]+)[^`]*`(?:`[^`]*`|[^.`])*\.
    | `(?P<parameter>{_PARAMETERS})`
    | (?:^|(?<=;\ ))(?P<location>{_PARAMETERS})(?=:\ )
    | ^(?P<refusal>The\ sheet\ was\ refused\.\s+rule\ \d+:)
    | (?P<quoted>`[^`]*`)
    | (?<=with\ )(?P<option>--[a-z-]+)
    | (?P<sign_in>(?:Check|Set)\ RAREBIRD_API_KEY[^.]*\.)
    | RAREBIRD_(?P<setting>[A-Z_]+)(?:=(?P<value>\w+))?
    | (?P<description_column>,\ in\ the\ Pattern\ column)
    | the\ (?P<column>Query|Pattern)\ column""",
    re.VERBOSE,
)


def _replace_token(match: re.Match[str], is_about_file: bool) -> str:
    if match["command"]:
        return _REMEDY_BY_COMMAND.get(match["command"], "")
    if parameter := match["parameter"] or match["location"]:
        return f"“{_LABEL_BY_PARAMETER[parameter]}”"
    if match["option"] in _LABEL_BY_PARAMETER:
        return f"the {_LABEL_BY_PARAMETER[match['option']]} field"
    if match["refusal"]:
        return "Nothing was saved:"
    if match["sign_in"]:
        return "Sign in again."
    if match["setting"]:
        name = match["setting"].replace("_", " ").lower().replace("url", "URL")
        return f"the server's {name} setting" + (f" to `{match['value']}`" if match["value"] else "")
    if is_about_file:
        return match[0]
    if match["description_column"]:
        return ""
    if match["column"]:
        return f"the {match['column']} field (“Use a {match['column'].lower()}” opens it)"
    return match[0]


def format_message(message: object, is_about_file: bool = False) -> str:
    """Return `message` as a sentence that names fields and pages, not parameters, settings or commands.

    With `is_about_file`, a sheet's column names are kept, because the user corrects them in the file.

    >>> format_message("There is no release 7. See `rarebird releases list`.")
    'There is no release 7. See the Releases page.'
    """
    text = _TOKEN.sub(lambda match: _replace_token(match, is_about_file), str(message))
    return format_sentence(text.strip())
