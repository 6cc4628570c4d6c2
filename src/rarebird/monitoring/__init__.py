"""Counterparts, stories, drift, and the records that an ingest stores for them."""
