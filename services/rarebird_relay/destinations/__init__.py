"""Formatting deliveries, and sending them by webhook, Redis or Apprise. `worker` reads the due ones."""
