"""Static checks of the compose file and its secrets."""

import json
import subprocess

import pytest

from rarebird_runtime.launcher import SERVICE_MODULES
from tests.deployment.compose import generate_secrets, read_services


def test_the_file_defines_every_service_and_publishes_only_the_gateway_and_workbench(tmp_path):
    services = read_services(generate_secrets(tmp_path / "env"))
    modules = {name: s["command"][-1] for name, s in services.items() if s["image"] == "rarebird"}
    assert modules == SERVICE_MODULES
    assert {name for name, service in services.items() if "ports" in service} == {"gateway", "workbench"}
    assert all(port.startswith("127.0.0.1:") for s in services.values() for port in s.get("ports", ()))


def test_each_secret_is_required_and_passed_only_to_services_that_use_it(tmp_path):
    secrets = generate_secrets(tmp_path / "env")
    services_by_secret = {
        name: {
            service
            for service, definition in read_services(secrets).items()
            if value in json.dumps(definition)
        }
        for name, value in secrets.items()
    }
    assert services_by_secret == {
        "RAREBIRD_ADMIN_KEY": {"registry"},
        "RAREBIRD_SECRET": set(SERVICE_MODULES) - {"workbench"},
        "POSTGRES_PASSWORD": {"registry", "postgres"},
        "REDIS_PASSWORD": {"registry", "redis", "labeler-worker", "endmodel-worker"},
    }
    for name in secrets:
        with pytest.raises(KeyError, match=name):
            read_services({other_name: value for other_name, value in secrets.items() if other_name != name})


def test_the_secrets_file_is_private_and_never_overwritten(tmp_path):
    secrets = generate_secrets(tmp_path / "env")
    assert (tmp_path / "env").stat().st_mode & 0o777 == 0o600
    with pytest.raises(subprocess.CalledProcessError):
        generate_secrets(tmp_path / "env")
    assert secrets["RAREBIRD_SECRET"] in (tmp_path / "env").read_text()


def test_proxy_and_hub_settings_reach_only_the_services_that_connect_outwards(tmp_path):
    secrets = generate_secrets(tmp_path / "env")
    services = read_services(secrets | {"https_proxy": "http://proxy.test", "HF_TOKEN": "token"})

    def list_services(name, value):
        return {
            service
            for service, definition in services.items()
            if definition["environment"].get(name) == value
        }

    model_services = {"selector", "labeler-worker", "endmodel-worker"}
    assert list_services("HF_TOKEN", "token") == model_services
    assert list_services("HTTPS_PROXY", "http://proxy.test") == {*model_services, "relay"}
    assert list_services("no_proxy", "*") == {"workbench"}
    assert "HF_ENDPOINT" not in services["selector"]["environment"]
