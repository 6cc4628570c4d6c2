"""TrainingService: reviews, jobs, releases, gates and audits."""
