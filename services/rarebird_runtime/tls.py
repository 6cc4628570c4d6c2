"""TLS for gRPC. If a certificate is set, the process serves and calls only over TLS."""

import grpc

from rarebird.errors import InvalidInput, Unavailable
from rarebird_runtime.settings import get_public_settings, get_settings


def get_channel_credentials() -> grpc.ChannelCredentials | None:
    """Return the client's TLS credentials, or None if neither a certificate nor a CA is set."""
    settings = get_public_settings()
    if not (settings.tls_cert or settings.tls_ca):
        return None
    return grpc.ssl_channel_credentials(settings.tls_ca.read_bytes() if settings.tls_ca else None)


def bind_port(server: grpc.Server | grpc.aio.Server) -> None:
    """Bind `server` to RAREBIRD_LISTEN, with TLS if a certificate is set.

    Raise `InvalidInput` if only one of the certificate and its key is set, and `Unavailable` if binding
    fails.
    """
    address, certificate, key = get_settings().listen, get_settings().tls_cert, get_settings().tls_key
    if bool(certificate) != bool(key):
        raise InvalidInput("Set both RAREBIRD_TLS_CERT and RAREBIRD_TLS_KEY, or neither.")
    try:
        if certificate and key:
            key_pair = key.read_bytes(), certificate.read_bytes()
            server.add_secure_port(address, grpc.ssl_server_credentials([key_pair]))
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        tls_hint = ", and that the TLS key belongs to the certificate" if certificate else ""
        raise Unavailable(f"gRPC cannot be served on {address}. Check that it is free{tls_hint}.") from None
