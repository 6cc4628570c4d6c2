"""Searches posts, selects posts to write rules for and candidates to review, and suggests rules."""
