"""The entry point of the endmodel service."""

from rarebird.v1 import endmodel_pb2
from rarebird_endmodel import handlers
from rarebird_runtime import process
from rarebird_runtime.artifacts import get_artifact_store
from rarebird_runtime.server import bind_service, serve

if __name__ == "__main__":
    process.initialise_process("endmodel")
    serve("endmodel", [bind_service(endmodel_pb2, handlers)], get_artifact_store().check_health)
