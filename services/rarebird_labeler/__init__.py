"""Stores the corpus, applies rules to it, and fits label models."""
