"""The registry service: the system of record, and the only process that connects to the database."""
