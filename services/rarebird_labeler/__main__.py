"""The entry point of the labeler service."""

from rarebird.v1 import labeler_pb2
from rarebird_labeler import handlers
from rarebird_runtime import process
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.server import bind_service, serve
from rarebird_runtime.workspace import start_reload_thread

if __name__ == "__main__":
    process.initialise_process("labeler")
    start_reload_thread(handlers.load_project)
    serve("labeler", [bind_service(labeler_pb2, handlers)], get_artifact_store().check_health)
