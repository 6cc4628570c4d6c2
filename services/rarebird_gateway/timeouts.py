"""Timeouts that several routes share."""

CORPUS_LOAD_TIMEOUT = 600.0
"""Seconds allowed for a call that may first have to load an entire corpus."""
