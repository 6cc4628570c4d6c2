"""Detection of search-engine syntax in a pattern, which is valid RE2 but rarely what its writer meant."""

import re

from rarebird.errors import InvalidInput

_ESCAPE_OR_CLASS = re.compile(r"\\[pP](?:\{\w+\}|\w)|\\.|\[[^\]]*\]")
_ADVICE_BY_CHECK = {
    r"[^\W\d_]{2}\*(?![^ |)])": r"`*` repeats the letter before it; type `\pL*`, or use the Query column",
    r"\w(?:[,;] .+[,;] | Or )": "commas and `Or` are matched as typed; put `|` between alternatives",
    r"\w -[^\W\d]": "`-` is matched as typed; to exclude a word, use the Query column",
    r"""["].+"|^(['`/]).+\1i?$""": "quotes and slashes are matched as typed; a phrase needs none",
    r"\w\.\w\.(?![?*+{])": r"`.` matches any character; type `\.` for a full stop",
}
_QUERY_OPERATOR = re.compile(
    r"""(?<=[\s)"])(?:AND|OR|NOT)(?=[\s("])|^NOT(?=[\s("])|(?i:\bnear/\d+|(?<![^\s(|-])from:(?=@?\w))"""
)


def find_query_operator(pattern: str) -> str | None:
    """Return the first operator of the query language in `pattern`, or None."""
    match = _QUERY_OPERATOR.search(_ESCAPE_OR_CLASS.sub("\0", pattern))
    return match[0] if match else None


def reject_query_syntax(pattern: str) -> None:
    """Raise `InvalidInput` if `pattern` has an operator of the query language."""
    if operator := find_query_operator(pattern):
        literal = operator.lower().replace("/", r"\/").replace(":", r"\:")
        raise InvalidInput(
            f"the pattern has `{operator}`, which is an operator only in a query; "
            f"move it to the Query column, or type `{literal}` to match those characters"
        )


def lint_pattern(pattern: str) -> list[str]:
    """Return one warning per likely mistake in `pattern`. It may still be correct, so none is an error."""
    display_pattern = pattern if len(pattern) <= 60 else f"{pattern[:57]}..."
    masked_pattern = _ESCAPE_OR_CLASS.sub("\0", pattern)
    return [
        f"In `{display_pattern}`, {advice}."
        for check, advice in _ADVICE_BY_CHECK.items()
        if re.search(check, masked_pattern)
    ]
