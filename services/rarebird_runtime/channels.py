"""gRPC channels between services: retry policy, keepalive, health checks and error conversion."""

import json
from functools import cache
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from rarebird.errors import RarebirdError, ServiceDown, TooLarge, get_error_class
from rarebird_runtime import tls

MAX_MESSAGE_BYTES = 256 * 2**20
HEALTH_TIMEOUT = 2.0
ERROR_METADATA_KEY = "rarebird-error"
GRPC_OPTIONS = {
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
    "grpc.per_rpc_retry_buffer_size": MAX_MESSAGE_BYTES,
    "grpc.max_metadata_size": 2**20,
    "grpc.so_reuseport": 0,
    "grpc.enable_http_proxy": 0,
    "grpc.lb_policy_name": "round_robin",
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    # A container that is replaced gets a new address, and gRPC would wait 30 seconds to resolve it.
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    # Keepalive detects a peer that vanished without closing its connection, also during a long call.
    # gRPC's own threads answer the pings, so a peer that holds the GIL is not affected.
    "grpc.keepalive_time_ms": 15_000,
    "grpc.keepalive_timeout_ms": 20_000,
    # Without this, gRPC waits a minute for a ping's acknowledgement.
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 10_000,
}
# The attempts span about one second, which is twice the longest reconnection backoff.
_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "0.5s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}


def is_read_only(method: MethodDescriptor) -> bool:
    """Return whether the method's .proto declares it free of side effects."""
    return method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS


def is_retryable(method: MethodDescriptor) -> bool:
    """Return whether the method's .proto declares it read-only or idempotent."""
    return method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN


@cache
def get_channel(address: str, retried_service: ServiceDescriptor | None = None) -> grpc.Channel:
    """Return a shared channel, on which gRPC retries the retryable methods of `retried_service`."""
    options: dict[str, Any] = dict(GRPC_OPTIONS)
    if service := retried_service:
        retryable_methods = filter(is_retryable, service.methods)
        names = [{"service": service.full_name, "method": method.name} for method in retryable_methods]
        config = {"methodConfig": [{"name": names, "retryPolicy": _RETRY_POLICY}]}
        options["grpc.service_config"] = json.dumps(config)
    if credentials := tls.get_channel_credentials():
        return grpc.secure_channel(address, credentials, list(options.items()))
    return grpc.insecure_channel(address, list(options.items()))


def is_serving(channel: grpc.Channel, timeout: float = HEALTH_TIMEOUT) -> bool:
    """Return whether the standard gRPC health check on `channel` reports SERVING."""
    try:
        response = HealthStub(channel).Check(HealthCheckRequest(), timeout=timeout)
    except grpc.RpcError:
        return False
    return bool(response.status == HealthCheckResponse.SERVING)


def is_healthy(address: str, timeout: float = HEALTH_TIMEOUT) -> bool:
    """Return whether the server at `address` passes the standard gRPC health check."""
    return is_serving(get_channel(address), timeout)


def convert_rpc_error(error: grpc.RpcError, process_name: str) -> RarebirdError:
    """Return the error that the remote handler raised, or one that describes the transport failure."""
    metadata: Any = error.trailing_metadata() or ()
    if name := next((value for key, value in metadata if key == ERROR_METADATA_KEY), None):
        return get_error_class(name)(error.details())
    if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return TooLarge(f"The request is too large for the {process_name} service. Send it in parts.")
    is_timeout = error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    cause = "did not respond in time" if is_timeout else "is not running, or has hung"
    return ServiceDown(f"The {process_name} service {cause}. See `rarebird status`, and try again.")
