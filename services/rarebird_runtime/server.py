"""A gRPC server whose handlers are plain functions: `list_alerts(db, project, ...)` serves ListAlerts."""

import gc
import hmac
import logging
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from inspect import getmembers, isfunction
from types import ModuleType
from typing import Any, get_type_hints
from urllib.parse import unquote

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_health.v1.health import SERVICE_NAME
from grpc_reflection.v1alpha import reflection

from rarebird import errors
from rarebird_runtime import metrics, process, tls
from rarebird_runtime.channels import ERROR_METADATA_KEY, GRPC_OPTIONS, is_read_only, is_retryable
from rarebird_runtime.context import actor, request_id
from rarebird_runtime.failures import to_rarebird_error
from rarebird_runtime.messages import get_wrapped_field, read_field, to_message
from rarebird_runtime.monitor import readiness
from rarebird_runtime.settings import get_settings

log = logging.getLogger(__name__)

TransactionFactory = Callable[[bool], AbstractContextManager[object]]
"""Takes whether a method is read-only, and returns the context manager of its handler's first argument."""

_MAX_THREADS = 32
DRAIN_SECONDS = 8
# A client discovers new replicas only when a connection closes. In-flight calls on it still complete.
_MAX_CONNECTION_AGE_OPTION = ("grpc.max_connection_age_ms", 60_000)
_STATUS_CODES = {
    errors.TooLarge: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.NotReady: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Conflict: grpc.StatusCode.ABORTED,
    errors.Unauthorized: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.CorruptArtifact: grpc.StatusCode.DATA_LOSS,
}


def to_grpc_status(error: errors.RarebirdError) -> tuple[grpc.StatusCode, str, tuple[tuple[str, str], ...]]:
    """Return the code, details and trailing metadata that carry `error` to the caller."""
    code = next(
        (code for error_type, code in _STATUS_CODES.items() if isinstance(error, error_type)),
        grpc.StatusCode.INTERNAL,
    )
    # A negative pushback stops gRPC's retries, which are meant for lost connections.
    metadata = (ERROR_METADATA_KEY, type(error).__name__), ("grpc-retry-pushback-ms", "-1")
    return code, str(error)[:50_000], metadata


def to_snake_case(name: str) -> str:
    """Return the Python name of a method or service.

    >>> to_snake_case("ListAlerts")
    'list_alerts'
    """
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def rpc[F: Callable[..., object]](function: F) -> F:
    """Mark `function` as the handler of the method with its name. Its parameters are the request's fields."""
    vars(function)["is_rpc_handler"] = True
    return function


@dataclass(frozen=True)
class BoundService:
    """A gRPC service with the handler function of each of its methods."""

    descriptor: ServiceDescriptor
    handlers: dict[MethodDescriptor, Callable[..., object]]


def bind_service(proto_module: ModuleType, *handler_modules: ModuleType) -> BoundService:
    """Pair each method of the service in `proto_module` with its `@rpc` handler in `handler_modules`.

    Raise `TypeError` for a method without a handler, or a handler without a method.
    """
    [descriptor] = proto_module.DESCRIPTOR.services_by_name.values()
    functions = {
        name: function
        for module in handler_modules
        for name, function in getmembers(module, isfunction)
        if hasattr(function, "is_rpc_handler") and function.__module__ == module.__name__
    }
    methods = {to_snake_case(method.name): method for method in descriptor.methods}
    if unmatched := functions.keys() ^ methods.keys():
        raise TypeError(f"{descriptor.name} has no handler or no method for: {', '.join(sorted(unmatched))}.")
    return BoundService(descriptor, {method: functions[name] for name, method in methods.items()})


def serve(
    process_name: str,
    services: Sequence[BoundService],
    check_health: Callable[[], object],
    open_transaction: TransactionFactory | None = None,
) -> None:
    """Serve until SIGTERM, then drain. The process is healthy while `check_health` does not raise."""
    handlers = {
        service.descriptor.full_name: {
            method.name: _build_handler(process_name, method, function, open_transaction)
            for method, function in service.handlers.items()
        }
        for service in services
    }
    server = start_server(check_health, handlers)
    process.wait_for_stop_signal()
    server.stop(DRAIN_SECONDS).wait()


def _build_handler(
    process_name: str,
    method: MethodDescriptor,
    function: Callable[..., object],
    open_transaction: TransactionFactory | None,
) -> grpc.RpcMethodHandler[Any, Any]:
    hints = get_type_hints(function)
    parameter_types = {field.name: hints[field.name] for field in method.input_type.fields}
    response_type, wrapped_field = GetMessageClass(method.output_type), get_wrapped_field(method.output_type)
    read_only, retryable = is_read_only(method), is_retryable(method)

    def handle_request(request: Message, context: grpc.ServicerContext) -> bytes:
        started_at, outcome = time.monotonic(), "ok"
        try:
            _authenticate_call({key: unquote(value) for key, value in context.invocation_metadata()})
            arguments = {name: read_field(request, name, hint) for name, hint in parameter_types.items()}
            with open_transaction(read_only) if open_transaction else nullcontext() as db:
                result = function(db, **arguments) if open_transaction else function(**arguments)
                fields = {wrapped_field.name: result} if wrapped_field else result
                return to_message(fields, response_type).SerializeToString()
        except Exception as error:
            code, details, metadata = to_grpc_status(cause := to_rarebird_error(error, process_name))
            outcome = type(cause).__name__
            context.set_trailing_metadata(metadata)
            context.abort(code, details)
        finally:
            metrics.RPC.labels(method.name, outcome).observe(duration := time.monotonic() - started_at)
            # Retryable methods are the frequent ones, and are logged only when they fail.
            if outcome != "ok" or not retryable:
                log.info("%s %s in %.0f ms", method.name, outcome, 1000 * duration)

    return grpc.unary_unary_rpc_method_handler(handle_request, GetMessageClass(method.input_type).FromString)


def is_service_secret(secret: str) -> bool:
    """Return whether `secret` equals RAREBIRD_SECRET, comparing in constant time."""
    return hmac.compare_digest(secret.encode(), get_settings().secret.get_secret_value().encode())


def _authenticate_call(metadata: dict[str, str]) -> None:
    """Verify the service secret in `metadata`, and set the request id and the actor from it."""
    request_id.set(metadata.get("rarebird-request", "")[:64])
    if not is_service_secret(metadata.get("rarebird-secret", "")):
        raise errors.Unauthorized("Services must share one RAREBIRD_SECRET.")
    actor.set(metadata.get("rarebird-actor", "rarebird"))


class Health(health_pb2_grpc.HealthServicer):  # type: ignore[misc]
    """The standard gRPC health service. It reports the same state as /readyz on the monitoring port."""

    def __init__(self, check_health: Callable[[], object]) -> None:
        readiness.check_health = check_health

    def Check(self, request: object, context: object) -> object:
        """Return SERVING if the process is ready, or else NOT_SERVING."""
        response_type = health_pb2.HealthCheckResponse
        return response_type(status=response_type.SERVING if readiness() else response_type.NOT_SERVING)


def start_server(
    check_health: Callable[[], object],
    handlers: Mapping[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {},
) -> grpc.Server:
    """Start and return a server for `handlers` (by service, then method), health checks and reflection."""
    server = grpc.server(
        ThreadPoolExecutor(_MAX_THREADS),
        [grpc.method_handlers_generic_handler(name, methods) for name, methods in handlers.items()],
        options=[*GRPC_OPTIONS.items(), _MAX_CONNECTION_AGE_OPTION],
    )
    health_pb2_grpc.add_HealthServicer_to_server(Health(check_health), server)
    reflection.enable_server_reflection([*handlers, SERVICE_NAME, reflection.SERVICE_NAME], server)
    tls.bind_port(server)
    server.start()
    # A full garbage collection would traverse every imported object, and delay a call by about 70 ms.
    gc.freeze()
    return server
