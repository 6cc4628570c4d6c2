"""One module per protocol. Each defines a `Reader` subclass, which `worker` keeps connected."""
