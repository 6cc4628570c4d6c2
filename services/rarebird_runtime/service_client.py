"""The base class of the generated clients in `rarebird_runtime.clients`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar
from urllib.parse import quote

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from rarebird_runtime.channels import convert_rpc_error, get_channel, is_serving
from rarebird_runtime.context import actor, request_id
from rarebird_runtime.settings import get_settings

DEFAULT_TIMEOUT = 30.0
_RECONNECT_TIMEOUT = 1.0


@lru_cache(maxsize=64)
def _get_stub(stub_type: Callable[[grpc.Channel], Any], channel: grpc.Channel) -> Any:
    return stub_type(channel)


class ServiceClient[Stub]:
    """Calls one service with the shared secret, the actor and the request id.

    With `wait_for_ready`, a call waits until its timeout for a service that is restarting. Without `retry`,
    it fails immediately, for a caller that has a cached value to fall back on.
    """

    service: ClassVar[ServiceDescriptor]
    process_name: ClassVar[str]
    """The name of the process that hosts `service`, and of the setting that has its address."""
    stub_type: ClassVar[Any]

    def __init__(self, wait_for_ready: bool = False, retry: bool = True) -> None:
        self._wait_for_ready, self._retry = wait_for_ready, retry

    @property
    def _channel(self) -> grpc.Channel:
        return get_channel(getattr(get_settings(), self.process_name), self.service if self._retry else None)

    @property
    def _stub(self) -> Stub:
        stub: Stub = _get_stub(type(self).stub_type, self._channel)
        return stub

    def ensure_connected(self) -> None:
        """Replace a connection that died while idle, before a call that cannot be retried."""
        if not is_serving(self._channel):
            ready = grpc.channel_ready_future(self._channel)
            try:
                ready.result(_RECONNECT_TIMEOUT)
            except grpc.FutureTimeoutError:
                ready.cancel()

    def _invoke[Request, Response](
        self, method: grpc.UnaryUnaryMultiCallable[Request, Response], request: Request, timeout: float
    ) -> Response:
        metadata = (
            ("rarebird-secret", quote(get_settings().secret.get_secret_value())),
            ("rarebird-actor", quote(actor.get())),
            ("rarebird-request", request_id.get()),
        )
        try:
            return method(request, timeout=timeout, metadata=metadata, wait_for_ready=self._wait_for_ready)
        except grpc.RpcError as error:
            raise convert_rpc_error(error, self.process_name) from None
