"""Active selection: posts to write rules for, candidates to review, and rule suggestions."""
