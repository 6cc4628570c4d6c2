"""The entry point of the selector service."""

from rarebird.v1 import selector_pb2
from rarebird_runtime import process
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.server import bind_service, serve
from rarebird_runtime.workspace import start_reload_thread
from rarebird_selector import handlers

if __name__ == "__main__":
    process.initialise_process("selector")
    start_reload_thread(handlers.load_index)
    serve("selector", [bind_service(selector_pb2, handlers)], get_artifact_store().check_health)
