"""Generated clients of the internal services."""
