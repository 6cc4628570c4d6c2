"""The release bundle, the prefilter and the scoring cascade."""
