"""The services' Prometheus metrics, with durations in seconds. The registry adds gauges of stored state."""

from prometheus_client import Counter, Gauge, Histogram

_DURATION_BUCKETS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600)

READY = Gauge("rarebird_ready", "1 while the process is ready.")
HTTP = Histogram(
    "rarebird_http_seconds", "API requests.", ["method", "route", "status"], buckets=_DURATION_BUCKETS
)
RPC = Histogram("rarebird_rpc_seconds", "gRPC calls served.", ["rpc", "outcome"], buckets=_DURATION_BUCKETS)
TASKS = Histogram(
    "rarebird_task_seconds", "Steps of training jobs.", ["task", "outcome"], buckets=_DURATION_BUCKETS
)
POSTS = Counter("rarebird_posts", "Posts scored by a gateway.", ["mode"])
FAILURES = Counter("rarebird_unexpected_failures", "Unexpected exceptions. Each one is logged.")
