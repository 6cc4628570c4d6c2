"""Messages and formatters shared by the CLI, the workbench and notifications."""


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` followed by its noun. `plural` defaults to `singular` + "s".

    >>> format_count(1200, "post"), format_count(1, "entity", "entities")
    ('1,200 posts', '1 entity')
    """
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
