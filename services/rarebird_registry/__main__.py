"""Entry point of the registry."""

import threading

from prometheus_client import REGISTRY

from rarebird_registry.admin import keys
from rarebird_registry.admin.gauges import Gauges
from rarebird_registry.admin.maintenance import run_maintenance_loop
from rarebird_registry.database import Database
from rarebird_registry.projects import projects
from rarebird_registry.services import SERVICES
from rarebird_registry.training import gates, indexing, jobs
from rarebird_runtime import process
from rarebird_runtime.server import serve
from rarebird_runtime.settings import get_settings


def main() -> None:
    """Migrate the database, start the dispatch, indexing and maintenance threads, and serve RPCs."""
    process.initialise_process("registry")
    database = Database(get_settings().database_url or f"sqlite:///{get_settings().home / 'registry.db'}")
    database.migrate()
    with database.begin_transaction() as db:
        projects.create_project(db, "default")
        gates.refresh_all_gates(db)
        if key := get_settings().admin_key:
            keys.ensure_admin_key(db, key.get_secret_value())
    REGISTRY.register(Gauges(database))
    for run_loop in (jobs.run_dispatch_loop, indexing.run_indexing_loop, run_maintenance_loop):
        threading.Thread(target=run_loop, args=(database,), daemon=True).start()
    serve("registry", SERVICES, database.check_health, database.begin_transaction)


if __name__ == "__main__":
    main()
