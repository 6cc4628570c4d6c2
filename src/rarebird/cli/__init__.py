"""The `rarebird` command: a thin layer over the client. Slow imports are deferred until a command runs."""
