"""The ORM tables. A change here needs a migration in migrations/versions.

Column names are part of the stored format. Timestamps of type `str` are ISO 8601 in UTC, and those of type
`float` are Unix times in seconds. `who` is the actor: the name of the caller's API key.
"""

from rarebird_registry.tables import admin, alerts, audits, connections, projects, traffic, training  # noqa: F401 - fills `Base.metadata`
