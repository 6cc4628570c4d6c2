"""ProjectService: projects, their corpus manifests, sheets and entities."""
