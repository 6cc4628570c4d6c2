"""Tests of the running compose deployment."""

import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import redis
import yaml

from rarebird.errors import Unavailable
from rarebird.options import Options
from rarebird.posts.post import Post
from rarebird.sample import sample_file
from rarebird.schemas.connections import DestinationSpec, SourceSpec
from rarebird_runtime.launcher import SERVICE_MODULES
from tests import sample
from tests.deployment.compose import ROOT
from tests.sample import get_sorted_scores
from tests.stack import load_sample, parse_json_lines, sum_metric, wait_until


def test_every_container_passes_its_health_check(deployment):
    assert [c.service for c in deployment.containers if not deployment.is_healthy(c)] == []


def test_a_suspended_container_fails_its_health_check(deployment):
    (selector,) = deployment.get_containers("selector")
    deployment.send_signal(signal.SIGSTOP, selector)
    try:
        assert not deployment.is_healthy(selector)
    finally:
        deployment.send_signal(signal.SIGCONT, selector)
    deployment.wait_until_ready(selector)


def test_replicas_share_the_load_and_match_the_alerts_of_a_single_instance(deployment, shared):
    posts = sample.load_posts("stream")
    replicas = deployment.get_containers("gateway", "endmodel", "labeler-worker", "endmodel-worker")
    counters = {
        "gateway": ("rarebird_posts_total", {"mode": "ingest"}),
        "endmodel": ("rarebird_rpc_seconds_count", {"rpc": "ScoreCandidates", "outcome": "ok"}),
    }

    def fetch_work_counts():
        queries = [
            counters.get(c.service, ("rarebird_task_seconds_count", {"outcome": "ok"})) for c in replicas
        ]
        return [
            sum_metric(c.fetch_metrics(), name, **labels)
            for c, (name, labels) in zip(replicas, queries, strict=True)
        ]

    before = fetch_work_counts()
    with (
        deployment.create_client() as first,
        deployment.create_client(first.project, gateway_index=1) as second,
    ):
        load_sample(first).train()
        # The batches overlap, so both gateways race to store the same alerts.
        batches = [
            (client, posts[offset : offset + 500])
            for offset in range(0, 2000, 400)
            for client in (first, second)
        ]
        with ThreadPoolExecutor(4) as executor:
            new_alerts = [
                result
                for results in executor.map(lambda batch: batch[0].ingest(batch[1]), batches)
                for result in results
            ]
        expected = get_sorted_scores(shared.predict(posts))
        assert len(expected) > 20
        assert get_sorted_scores(new_alerts) == get_sorted_scores(first.iter_alerts()) == expected
        assert [alert.cursor for alert in second.iter_alerts()] == list(range(1, len(expected) + 1))
        assert get_sorted_scores(second.predict(posts, scores=True)) == get_sorted_scores(
            shared.predict(posts, scores=True)
        )
    assert [
        c.service
        for c, count_before, count_after in zip(replicas, before, fetch_work_counts(), strict=True)
        if count_after <= count_before
    ] == []


def test_the_prometheus_alert_rules_use_only_exported_metrics_and_labels(
    deployment, deployed_client, redis_url
):
    with deployment.create_client() as client:
        client.add_source(SourceSpec("in", "redis", redis_url, stream=f"{client.project}:in"))
        client.add_destination(DestinationSpec("out", "redis", redis_url, stream=f"{client.project}:out"))
        labels_by_metric = {}
        for container in deployment.containers:
            samples = container.fetch_metrics()
            assert sum_metric(samples, "process_cpu_seconds_total") > 0
            for metric_sample in samples:
                labels_by_metric.setdefault(metric_sample.name, {"job", "service"}).update(
                    metric_sample.labels
                )
        client.remove_source("in")
    labels_by_metric["up"] = {"job", "service"}
    config_directory = ROOT / "deploy" / "prometheus"
    for rule in yaml.safe_load((config_directory / "alerts.yml").read_text())["groups"][0]["rules"]:
        references = re.findall(r"\b((?:rarebird|process)_\w+|up\b)(\{[^}]*\})?", rule["expr"])
        assert references
        for name, selector in references:
            labels = re.findall(r"(\w+)(?:=|!=)", selector)
            assert {
                *labels,
                *re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"]),
            } <= labels_by_metric[name]
    config = yaml.safe_load((config_directory / "prometheus.yml").read_text())
    (dns_config,) = config["scrape_configs"][0]["dns_sd_configs"]
    assert set(dns_config["names"]) == set(SERVICE_MODULES)
    assert all(dns_config["port"] in container.ports for container in deployment.containers)


def test_a_request_id_propagates_to_every_service(deployment):
    response = httpx.post(
        f"{deployment.url}/v1/projects/traced/posts",
        content=b'{"id": "1", "text": "hello"}\n',
        headers={"Authorization": f"Bearer {deployment.key}", "X-Request-Id": "from-a-proxy"},
    )
    assert response.headers["x-request-id"] == "from-a-proxy"

    def get_logging_services():
        entries = [entry for c in deployment.containers for entry in parse_json_lines(c.log_path.read_text())]
        return {entry["service"] for entry in entries if entry["request_id"] == "from-a-proxy"}

    wait_until(lambda: get_logging_services() == {"gateway", "labeler", "registry"})


def test_workers_accept_only_json_messages(deployment, deployed_client):
    worker = deployment.get_containers("labeler-worker")[0]
    script = (
        "from rarebird_runtime.queue import get_celery_app;"
        "get_celery_app().send_task('labeler.gather_posts', serializer='pickle')"
    )
    subprocess.run([worker.process.args[0], "-c", script], env=worker.environment, check=True)
    wait_until(
        lambda: any(
            "ContentDisallowed" in c.log_path.read_text() for c in deployment.get_containers("labeler-worker")
        )
    )


def test_redis_enables_the_append_only_file_and_disables_eviction(deployment):
    with redis.Redis(port=deployment.redis.port, password=deployment.secrets["REDIS_PASSWORD"]) as server:
        assert server.config_get("appendonly", "maxmemory-policy") == {
            "appendonly": "yes",
            "maxmemory-policy": "noeviction",
        }


def test_a_gateway_finishes_its_in_flight_request_after_sigterm(deployment, deployed_client):
    gateway, body = deployment.get_containers("gateway")[1], sample_file("stream.jsonl.gz").read_bytes()
    upload_url = f"http://{gateway.get_address(8400)}/v1/projects/drained/posts"

    def stream_body():
        yield body[:1000]
        deployment.create_client(gateway_index=1).get_current_key()
        deployment.send_signal(signal.SIGTERM, gateway)
        wait_until(lambda: not gateway.is_ready())
        yield body[1000:]

    try:
        response = httpx.post(
            upload_url,
            content=stream_body(),
            headers={"Authorization": f"Bearer {deployment.key}"},
            timeout=60,
        )
        assert response.json()["added"] == 2000
        assert gateway.process.wait(60) in (0, -signal.SIGTERM)
    finally:
        deployment.kill_containers(gateway)
        deployment.start_containers(gateway)


def test_a_worker_exits_cleanly_on_sigterm_and_training_continues(deployment):
    workers = [deployment.get_containers(name)[0] for name in ("labeler-worker", "endmodel-worker")]
    try:
        with deployment.create_client() as client:
            job = load_sample(client).start_training(Options(seed=1))
            wait_until(lambda: client.get_job(job.id).progress >= 0.1)
            deployment.send_signal(signal.SIGTERM, *workers)
            client.wait_for_release(job)
            assert [worker.process.wait(60) for worker in workers] == [0, 0]
    finally:
        deployment.kill_containers(*workers)
        deployment.start_containers(*workers)


def test_every_service_logs_json_without_secrets_or_post_text(deployment, deployed_client, redis_url):
    private_text, password = "zebracorn confidential", "hunter2-password"
    with deployment.create_client() as client:
        key = client.create_key(client.project).secret
        client.import_posts([Post("1", private_text)])
        client.import_posts([Post("1", f"{private_text} again")])
        client.add_destination(
            DestinationSpec("out", "redis", redis_url, secret=password, stream=f"{client.project}:out")
        )
        with suppress(Unavailable):
            client.test_destination("out")
        (relay,) = deployment.get_containers("relay")
        wait_until(lambda: f"Destination out of {client.project}" in relay.log_path.read_text())
        assert client.list_deliveries("out")[0].attempts
        client.remove_destination("out")
    project_url = f"{deployment.url}/v1/projects/{deployed_client.project}"
    for path, body, secret in [
        (
            "predict",
            f'{{"id": "1", "text": "{private_text}"}}\n{private_text}\n{{"text": ["{private_text}"]}}',
            key,
        ),
        ("rules/preview", json.dumps({"pattern": f"({private_text}"}), key),
        (f"nowhere/{private_text}?key={key}", private_text, key),
        ("ingest", private_text, f"{key}-mistyped"),
    ]:
        headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        assert httpx.post(f"{project_url}/{path}", content=body, headers=headers).status_code < 500
    httpx.get(f"http://{deployment.get_containers('workbench')[0].get_address(8401)}/?key={key}")
    logs = (deployment.postgres.directory / "server.log").read_text()
    for container in deployment.containers:
        logs += (log := container.log_path.read_text())
        assert {entry["service"] for entry in parse_json_lines(log)} == {container.service}
    texts = [post.text for post in sample.load_posts("stream")]
    assert [t for t in ["zebracorn", password, key, *deployment.secrets.values(), *texts] if t in logs] == []
