"""Binds the registry's five gRPC services to the modules that define their handlers."""

from rarebird.v1 import admin_pb2, alerts_pb2, connections_pb2, projects_pb2, training_pb2
from rarebird_registry import sheet_versions, tombstones
from rarebird_registry.admin import audit_log, backup, keys, project_removal
from rarebird_registry.alerts import ingest, listing, mutes, stories, traffic
from rarebird_registry.connections import accounts, collection, deliveries, handles, leases, specs
from rarebird_registry.projects import corpus, entities, projects, sheets
from rarebird_registry.training import audits, jobs, releases, reviews, teacher_answers
from rarebird_runtime.server import bind_service

SERVICES = [
    bind_service(projects_pb2, projects, corpus, tombstones, sheets, sheet_versions, entities),
    bind_service(training_pb2, reviews, teacher_answers, jobs, releases, audits),
    bind_service(alerts_pb2, ingest, listing, stories, traffic, mutes),
    bind_service(connections_pb2, specs, leases, deliveries, collection, handles, accounts),
    bind_service(admin_pb2, keys, audit_log, project_removal, backup),
]
