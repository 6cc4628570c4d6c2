"""ConnectionService: sources, destinations, leases and deliveries."""
