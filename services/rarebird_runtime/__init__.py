"""Infrastructure shared by the services: gRPC, settings, artifacts, the task queue and monitoring."""
