"""The dataclasses that the services store and return. Timestamps are ISO 8601, in UTC."""
