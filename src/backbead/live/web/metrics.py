"""The status for Prometheus."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    disable_created_metrics,
    generate_latest,
)

from backbead.live.status import Status

disable_created_metrics()  # type: ignore[no-untyped-call]


def metrics_text(status: Status, results: dict[str, int]) -> bytes:
    health, registry = status.health, CollectorRegistry()
    for name, meaning, count in (
        ("heartbeat", "Rounds of judging", health.heartbeat),
        ("frames_judged", "Frames that got a verdict", health.frames_judged),
        ("frames_skipped", "Frames that judging passed over", health.frames_skipped),
        ("frames_unrecorded", "Frames that recording passed over", health.frames_unrecorded),
        ("frames_lost", "Frames that were lost or damaged on their way", health.frames_lost),
        ("samples_lost", "Samples that became a gap", health.samples_lost),
    ):
        Counter(f"backbead_{name}", meaning, registry=registry).inc(count)
    welds = Counter("backbead_welds", "Welds since the start", ["result"], registry=registry)
    for result, count in results.items():
        welds.labels(result).inc(count)
    for name, meaning, value in (
        ("up", "1 while the sources deliver and judging keeps up", status.fault is None),
        ("welding", "1 while a weld is open", status.weld is not None),
        ("alarm", "1 while the alarm is on", bool(status.weld and status.weld.alarm)),
        ("simulated", "1 if the model or the data is simulated", status.simulated),
        ("problems", "Faults of recording, the store and model files", len(health.problems)),
        ("latency_p99_seconds", "From arrival to verdict", (health.latency_p99_ms or 0) / 1000),
        ("disk_free_bytes", "Where the store is", health.disk_free_gb * 1e9),
    ):
        Gauge(f"backbead_{name}", meaning, registry=registry).set(value)
    rates = Gauge("backbead_source_rate_hertz", "0 while lost", ["sensor"], registry=registry)
    for sensor, source in health.sources.items():
        rates.labels(sensor).set(source.rate_hz or 0)
    return generate_latest(registry)
