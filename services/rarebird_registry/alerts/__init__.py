"""AlertService: committing ingested batches, and alerts, stories, mutes and drift."""
