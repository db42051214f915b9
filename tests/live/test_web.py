import io
import json
import socket
import zipfile
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from starlette.websockets import WebSocketDisconnect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import backbead
from backbead.live.web import live_api, server
from backbead.live.web.access import Guard
from helpers import held_weld, push, stored
from peers import until

HOSTILE = "=1+1 <b>'; DROP TABLE welds;--"


@pytest.fixture(scope="module")
def shift(model, tmp_path_factory):
    rig = backbead.Rig(process={"travel_speed_mm_s": 5})
    store = tmp_path_factory.mktemp("store")
    with backbead.monitor(model, rate_hz=10_000, rig=rig, store=store, port=0) as monitor:
        for part, seam, state in (
            ("1", "root", "complete"),
            ("1", "cap", "burn_through"),
            (HOSTILE, "root", "complete"),
        ):
            monitor.identify(part=part, seam=seam)
            push(monitor, held_weld(state, duration_s=4), idle_s=2.1)
        stored(monitor, 3)
        yield monitor


@pytest.fixture
def web(shift):
    with httpx.Client(base_url=shift.url, timeout=60) as client:
        yield client


def labelling(*spans, **more):
    spans = [dict(zip(("start", "end", "state"), span, strict=True)) for span in spans]
    return {"name": "A", "unit": "mm", "spans": spans} | more


def test_history_filters_and_pages(web):
    def ids(**filters):
        return [weld["id"] for weld in web.get("/api/welds", params=filters).json()]

    tomorrow = (datetime.now(UTC) + timedelta(1)).isoformat()
    assert (ids(), ids(limit=2), ids(limit=2, before=2)) == ([3, 2, 1], [3, 2], [1])
    assert (ids(result="not_ok"), ids(part=HOSTILE), ids(part="1", seam="root")) == ([2], [3], [1])
    assert (ids(since=tomorrow), ids(until=tomorrow)) == ([], [3, 2, 1])
    assert [weld["seam"] for weld in web.get("/api/part?part=1").json()] == ["root", "cap"]


def test_trends_and_notes(web):
    assert web.post("/api/notes", json={"name": "A", "text": "tip changed"}).status_code == 201
    found = web.get("/api/trends", params={"seam": "root"}).json()
    assert sum(point["welds"] for point in found["points"]) == 2
    assert found["points"][0]["voltage_v"] == pytest.approx(
        web.get("/api/welds/1").json()["voltage_v"], abs=0.01
    )
    assert found["notes"][0]["text"] == "tip changed"


def test_an_export_holds_the_last_labels_and_none_of_the_models_guesses(web, tmp_path):
    for spans in ([(0, 20, "BT")], [(0, 8, "good"), (8, 12, "Lack of fusion")]):
        assert web.post("/api/welds/3/labels", json=labelling(*spans, name=HOSTILE)).is_success
    assert len(web.get("/api/part", params={"part": HOSTILE}).json()[0]["labels"]) == 2
    made = web.post("/api/exports", json={"welds": [2, 3]}).json()
    assert (made["welds"], made["labelled"]) == (2, 1)
    zipfile.ZipFile(io.BytesIO(web.get(f"/api/exports/{made['name']}.zip").content)).extractall(
        tmp_path
    )
    guessed, labelled = backbead.read_campaign(tmp_path / made["name"]).welds
    assert (guessed.state, guessed.labels, guessed.scan) == (None, None, None)
    assert labelled.notes["part"] == labelled.notes["labelled_by"] == HOSTILE
    assert f"'{HOSTILE}" in (labelled.campaign / "welds.csv").read_text("utf-8")
    assert labelled.labels.read_text("utf-8-sig").split()[1:] == [
        "0.0,8.0,complete",
        "8.0,12.0,lack_of_fusion",
    ]
    assert backbead.inspect(tmp_path / made["name"])[1].arc_energy_kj_mm


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "welds/1/labels", labelling((0, 5, "good"), (4, 9, "BT")), 422, "overlap"),
        ("POST", "welds/1/labels", labelling((5, 5, "good")), 422, "end after"),
        ("POST", "welds/1/labels", labelling((0, 5, "undecided")), 422, "no state"),
        ("POST", "welds/1/labels", labelling((0, 5, "good"), name=" "), 422, "name"),
        ("POST", "welds/9/labels", labelling(), 404, "no weld 9"),
        ("POST", "welds/1/outlines", {"name": "A", "frame_s": 1, "points": []}, 404, "no frames"),
        ("POST", "exports", {"welds": [1, 9]}, 404, "no weld 9"),
        ("GET", "welds?since=yesterday", None, 422, "since"),
        ("GET", f"welds/{10**30}", None, 422, "weld"),
        ("GET", "welds/1/waveform?start_s=nan", None, 422, "start_s"),
        ("GET", "models/history.sqlite", None, 422, "sha256"),
    ],
)
def test_a_bad_request_is_explained(web, method, path, body, status, words):
    answer = web.request(method, f"/api/{path}", json=body)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)


def test_health_metrics_and_openapi(web, shift):
    until(lambda: web.get("/health").status_code == 503)
    assert "current and voltage lost" in web.get("/health").json()["fault"]
    shift.push_signal([0.0] * 10_000, [0.0] * 10_000)
    assert web.get("/health").json()["ok"]
    families = {f.name: f.samples for f in text_string_to_metric_families(web.get("/metrics").text)}
    assert {s.labels["result"]: s.value for s in families["backbead_welds"]} == {
        "ok": 2,
        "not_ok": 1,
    }
    assert {"/api/welds", "/api/status", "/health"} <= set(web.get("/openapi.json").json()["paths"])


def test_another_sites_name_or_origin_is_refused_on_the_websocket_too(web, shift):
    assert web.get("/", headers={"host": "localhost:1"}).is_success
    assert web.get("/api/welds", headers={"host": "other.invalid"}).status_code == 403
    for origin in ("http://other.invalid", "null", "http://127.0.0.1:1"):
        assert web.put("/api/ids", json={}, headers={"origin": origin}).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws{shift.url[4:]}ws", origin=origin, proxy=None)
    with connect(f"ws{shift.url[4:]}ws", origin=shift.url[:-1], proxy=None) as feed:
        assert json.loads(feed.recv())["status"]["last"]["id"] == 3


def test_any_other_address_needs_the_token(start, model, monkeypatch):
    monkeypatch.setattr(server, "is_loopback", lambda host: False)  # and still listens on loopback
    monitor = start(model, rate_hz=10_000)
    base, token = monitor.url.split("?token=")
    assert len(token) >= 16
    with httpx.Client(base_url=base, follow_redirects=True) as client:
        for path in ("/", "/api/welds", "/metrics", "/?token=wrong", "/?token=ü"):
            assert client.get(path).status_code == 401
        assert client.get("/metrics", headers={"authorization": f"Bearer {token}"}).is_success
        assert str(client.get(monitor.url).url) == base
        assert client.get("/api/welds").is_success
    guarded = Guard(server.make_app(monitor), host="0.0.0.0", port=1, token=token)
    for host, status in (("192.0.2.7:1", 200), (socket.gethostname(), 200), ("other.invalid", 403)):
        assert (
            TestClient(guarded).get(f"/health?token={token}", headers={"host": host}).status_code
            == status
        )
    with (
        pytest.raises(WebSocketDisconnect),
        TestClient(guarded).websocket_connect("ws://localhost/ws"),
    ):
        pass


def test_a_browser_that_stops_reading_is_dropped_and_holds_up_nothing(
    start, model, good, monkeypatch
):
    monitor, asked = start(model, rate_hz=10_000), []
    monkeypatch.setattr(live_api, "_DEAF_S", 0.3)
    monkeypatch.setattr(monitor.preview, "since", lambda n: asked.append(n) or ([], "x" * 2**21))
    address = urlsplit(monitor.url)
    with socket.create_connection((address.hostname, address.port)) as deaf:
        deaf.sendall(
            f"GET /ws HTTP/1.1\r\nHost: {address.netloc}\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        until(lambda: asked)
        push(monitor, good, idle_s=2.1)
        assert stored(monitor, 1)[0].result == "ok"
        until(lambda: (count := len(asked), monitor.wait(1)) and len(asked) == count)
        assert len(asked) < 20
        assert httpx.get(f"{monitor.url}api/status").json()["last"]["result"] == "ok"
