"""The public API: REST, NDJSON, WebSocket, server-sent events and gRPC."""
