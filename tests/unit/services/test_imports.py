"""The modules that each process imports at startup."""

import subprocess
import sys


def list_loaded_modules(code):
    script = f"{code}; import sys; print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_the_gateway_loads_neither_torch_nor_snorkel():
    assert list_loaded_modules("import rarebird_gateway.app").isdisjoint({"torch", "snorkel", "sklearn"})


def test_the_cli_and_the_client_import_large_dependencies_lazily():
    assert list_loaded_modules("import rarebird.cli.main").isdisjoint({"numpy", "httpx", "grpc", "polars"})
    assert list_loaded_modules("import rarebird.client.api").isdisjoint({"numpy", "grpc", "polars"})
