"""The analyst's web UI. It reaches the other services only through the public client."""
