"""The relay service: it ingests live sources through the gateway, and delivers the registry's outbox."""
