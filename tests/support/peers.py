"""The monitor's peers on loopback: a logger, cameras, a broker and PLCs."""

import datetime
import ipaddress
import json
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import cv2
import numpy as np
from asyncua import ua
from asyncua.sync import Client as UaClient
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pymodbus.client import ModbusTcpClient

RESULTS = [None, "ok", "not_ok", "undecided", "not_judged"]


def until(condition, timeout_s=20):
    """Waits for something true, and gives it."""
    deadline_s = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.01)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Paced:
    """Calls `step` at a steady rate, unless it is paused."""

    def __init__(self, every_s):
        self.paused, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._run, args=[every_s], daemon=True)
        self._thread.start()

    def _run(self, every_s):
        due_s = time.monotonic()
        while not self._closed.wait(max((due_s := due_s + every_s) - time.monotonic(), 0)):
            if not self.paused:
                self.step()

    def close(self):
        self._closed.set()
        self._thread.join()


class Logger(Paced):
    """Streams an idle power source, and the welds that it is given. It may cut samples in two."""

    def __init__(self, port, rate_hz=10_000, *, held_bytes=3):
        self._held_bytes = held_bytes
        self.port, self._count = port, round(rate_hz / 100)
        self._waiting, self._rest, self._socket = deque(), b"", None
        self.sent_s = []
        """When each 10 ms of the last weld went out."""
        super().__init__(0.01)

    def weld(self, signal):
        samples = np.column_stack([signal.current_a, signal.voltage_v]).astype("<f4")
        self.sent_s = []
        self._waiting.extend(np.split(samples, range(self._count, len(samples), self._count)))

    def wait(self):
        until(lambda: not self._waiting, 60)

    def step(self):
        is_welding = bool(self._waiting)
        data = self._rest + (
            self._waiting.popleft().tobytes() if is_welding else bytes(8 * self._count)
        )
        self.sent_s += [time.monotonic()] * is_welding
        try:
            if self._socket is None:
                self._socket, data = (
                    socket.create_connection(("127.0.0.1", self.port)),
                    data[len(self._rest) :],
                )
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cut = len(data) - (0 if self._rest else self._held_bytes)
            self._rest = data[cut:]
            self._socket.sendall(data[:cut])
        except OSError:
            self.hang_up()

    def hang_up(self):
        with suppress(AttributeError):
            self._socket.close()
        self._socket = None

    def close(self):
        super().close()
        self.hang_up()


class Camera(Paced):
    """Shows its frames in a loop. `fault` is None, 'frozen', 'resized', 'black' or 'dead'."""

    def __init__(self, images):
        self.images, self.fault, self._number = images, None, 0
        super().__init__(0.05)

    def step(self):
        self._number += self.fault != "frozen"
        image = self.images[self._number % len(self.images)]
        if self.fault == "resized":
            image = cv2.resize(image, None, fx=2, fy=2)
        self.send(image * (self.fault != "black"))


class MjpegCamera(Camera):
    """`cut` spoils the next frames: 'short' ones say how long they are, and 'lying' ones don't."""

    content_type = "multipart/x-mixed-replace; boundary=frame"

    def __init__(self, images, tls=None):
        self.connections, self.cut = 0, []
        self._clients = clients = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(handler):
                if self.fault == "dead" or "Authorization" not in handler.headers:
                    handler.send_response(503 if self.fault else 401)
                    handler.send_header("WWW-Authenticate", 'Basic realm="camera"')
                    handler.send_header("Content-Length", "0")
                    return handler.end_headers()
                handler.send_response(200)
                handler.send_header("Content-Type", self.content_type)
                handler.end_headers()
                self.connections += 1
                clients.append(handler.wfile)
                while handler.wfile in clients:
                    time.sleep(0.02)
                return None

            def log_message(*_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        port = self._server.server_port
        self.source = f"http{'s' * bool(tls)}://admin:hunter2@127.0.0.1:{port}/video"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        super().__init__(images)

    def send(self, image):
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
        how, share = self.cut.pop() if self.cut else (None, 1)
        part = jpeg[: round(share * len(jpeg))]
        length = len(jpeg if how == "lying" else part)
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n"
        self.write(head.encode() + part + b"\r\n")

    def write(self, data):
        for client in list(self._clients):
            try:
                if self.fault == "dead":
                    raise OSError
                client.write(data)
            except OSError:
                self._clients.remove(client)

    def close(self):
        super().close()
        self._clients.clear()
        self._server.shutdown()
        self._server.server_close()


class H264Camera(MjpegCamera):
    """Runs on whoever listens, with a keyframe every two seconds."""

    content_type = "application/octet-stream"

    def __init__(self, images, container):
        sink = SimpleNamespace(write=lambda data: self.write(data) or len(data))
        self._out = av.open(sink, "w", container, options={"flush_packets": "1"})
        coding = {"preset": "ultrafast", "tune": "zerolatency", "g": "40", "sc_threshold": "0"}
        self._stream = self._out.add_stream("libx264", 20, coding)
        self._stream.height, self._stream.width = images[0].shape
        super().__init__(images)

    def send(self, image):
        self._out.mux(self._stream.encode(av.VideoFrame.from_ndarray(image, "gray")))


class FolderCamera(Camera):
    """Writes each frame in two halves."""

    def __init__(self, images, folder, suffix=".jpg"):
        self.source, self._folder, self._suffix, self._written = str(folder), folder, suffix, 0
        folder.mkdir()
        super().__init__(images)

    def send(self, image):
        if self.fault != "dead":
            self._written += 1
            data = cv2.imencode(self._suffix, image, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
            with (self._folder / f"{self._written}{self._suffix}").open("wb", buffering=0) as file:
                file.write(data[: len(data) // 2])
                time.sleep(0.02)
                file.write(data[len(data) // 2 :])


class RtspCamera(Camera):
    def __init__(self, images, folder, mediamtx):
        port = free_port()
        others = "".join(
            f"{name}: false\n"
            for name in ("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback")
        )
        config = folder / "mediamtx.yml"
        config.write_text(
            f"{others}rtspTransports: [tcp]\nrtspAddress: 127.0.0.1:{port}\npaths:\n  pool:\n"
        )
        self._server = subprocess.Popen([mediamtx, config], cwd=folder, stdout=subprocess.DEVNULL)
        until(lambda: is_open(port))
        self.source, self._out = f"rtsp://127.0.0.1:{port}/pool", None
        super().__init__(images)

    def send(self, image):
        if self._out and (self.fault == "dead" or image.shape[1] != self._stream.width):
            self._out, _ = None, self._out.close()
        if self.fault == "dead":
            return
        if self._out is None:
            self._out = av.open(self.source, "w", "rtsp", options={"rtsp_transport": "tcp"})
            coding = {"preset": "ultrafast", "tune": "zerolatency", "crf": "10", "g": "10"}
            self._stream = self._out.add_stream("libx264", 20, coding)
            self._stream.height, self._stream.width = image.shape
        self._out.mux(self._stream.encode(av.VideoFrame.from_ndarray(image, "gray")))

    def close(self):
        super().close()
        self._server.kill()
        self._server.wait()


class Broker:
    def __init__(self, mosquitto, folder, settings="allow_anonymous true"):
        self.port, self._command = free_port(), [mosquitto, "-c", folder / "mosquitto.conf"]
        self._command[-1].write_text(
            f"user root\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        until(lambda: is_open(self.port))

    def close(self):
        self._process.kill()
        self._process.wait()


class MqttPlc:
    def __init__(self, port, prepare=lambda client: None):
        self.messages, self._client = [], Client(CallbackAPIVersion.VERSION2)
        prepare(self._client)
        subscribed = threading.Event()
        self._client.on_message = lambda _, __, m: self.messages.append(
            (m.topic, json.loads(m.payload), time.monotonic())
        )
        self._client.on_connect = lambda client, *_: client.subscribe("cell/#", 1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert subscribed.wait(10)

    def on(self, topic):
        return [message for own, message, _ in self.messages if own == f"cell/{topic}"]

    def read(self):
        return until(lambda: self.on("status"))[-1]

    def write(self, retain=False, **inputs):
        self._client.publish("cell/set", json.dumps(inputs), 1, retain).wait_for_publish()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


class ModbusPlc:
    """Goes by the register map in the docs."""

    def __init__(self, port):
        self.client = ModbusTcpClient("127.0.0.1", port=port)
        assert self.client.connect()

    def read(self):
        r = self.client.read_holding_registers(0, count=47).registers
        raw = struct.pack(">47H", *r)
        assert r[0] == (r[1] == 1)
        return {
            "result": RESULTS[r[1]],
            "alarm": bool(r[2]),
            "state": ["undecided", "complete", "incomplete", "burn_through"][r[4]],
            "ready": bool(r[5]),
            "heartbeat": r[6],
            "simulated": bool(r[8]),
            "job": r[10],
            "weld_counter": r[11] << 16 | r[12],
            "position_mm": struct.unpack(">f", raw[26:30])[0],
            "part": raw[30:62].rstrip(b"\0").decode(),
            "seam": raw[62:].rstrip(b"\0").decode(),
        }

    def write(self, **inputs):
        for name, value in inputs.items():
            words = (
                struct.unpack(">16H", value.encode().ljust(32, b"\0"))
                if isinstance(value, str)
                else [int(value)]
            )
            address = {"job": 100, "seam_active": 101, "ack": 102, "part": 103, "seam": 119}[name]
            assert not self.client.write_registers(address, list(words)).isError()

    def close(self):
        self.client.close()


class OpcUaPlc:
    def __init__(self, port):
        self.client = UaClient(f"opc.tcp://127.0.0.1:{port}/", timeout=20)
        self.client.connect()

    def node(self, name):
        return self.client.get_node(f"ns=2;s={name}")

    def read(self):
        names = (
            "Result Alarm StateName Ready Heartbeat Simulated Job WeldCounter PositionMm Part Seam"
        )
        keys = "result alarm state ready heartbeat simulated job weld_counter position_mm part seam"
        values = self.client.read_values([self.node(name) for name in names.split()])
        return dict(zip(keys.split(), values, strict=True)) | {"result": RESULTS[values[0]]}

    def write(self, **inputs):
        names = {
            "job": "SetJob",
            "part": "SetPart",
            "seam": "SetSeam",
            "seam_active": "SeamActive",
            "ack": "Ack",
        }
        for name, value in inputs.items():
            kind = ua.VariantType.UInt16 if name == "job" else None
            self.node(names[name]).write_value(ua.Variant(value, kind))

    def close(self):
        self.client.disconnect()


def seam(cell, plc, signal, **ids):
    """As a PLC runs one. Gives what it reads at the end."""
    plc.write(**ids)
    plc.write(seam_active=True)
    until(lambda: (now := plc.read())["result"] is None and now["part"] == ids["part"])
    for one in signal:
        cell.logger.weld(one)
        cell.logger.wait()
    plc.write(seam_active=False)
    return until(lambda: (now := plc.read())["result"] and now)


def all_show(cell, **wanted):
    for plc in cell.plcs.values():
        until(lambda plc=plc: wanted.items() <= plc.read().items())


def self_signed(folder):
    """Writes ca.pem and key.pem, for 127.0.0.1."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=broker")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "ca.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
