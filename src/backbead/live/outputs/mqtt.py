"""MQTT: a retained status with a last will, and an event for each start, alarm and result."""

import hashlib
import json
import logging
import os
import socket
import ssl
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from backbead.core.errors import InputError, about
from backbead.core.secrets import redacted
from backbead.files.atomic import write_atomically
from backbead.live.events import utc_text
from backbead.live.judgement import Judgement, News
from backbead.live.outputs.record import BEAT_S, OutputState, Record, detail_of
from backbead.live.sockets import host_and_port
from backbead.live.worker import start_thread

PASSWORD_VARIABLE = "BACKBEAD_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_TOPICS = {"started": "start", "alarm": "alarm", "result": "result"}
_OFFLINE = json.dumps({"online": False, **asdict(Record())})
_REFUSED = "a message on `set` was refused"
_LATE_S = 0.5
_KEEPALIVE_S, _RECONNECT_S = 2, 1.0
_UNNOTICED_S = 2 * _KEEPALIVE_S + 1
"""A connection may be dead for this long before that shows."""

log = logging.getLogger("backbead")
_Event = tuple[float, dict[str, Any]]


class _Written(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    job: Annotated[int, Field(ge=0, le=65535)] = 0
    part: str = ""
    seam: str = ""
    seam_active: bool = False
    ack: bool = False
    tip_changed: bool = False


class MqttOutput:
    def __init__(
        self, address: str, state: OutputState, *, ca_file: Path | None, outbox: Path
    ) -> None:
        scheme = address.partition("://")[0]
        if scheme not in _PORTS:
            raise InputError(
                f"'{redacted(address)}' is no broker, such as mqtt://127.0.0.1:1883/cell."
            )
        host, port = host_and_port(address, _PORTS[scheme])
        parts = urlsplit(address)
        if parts.password:
            raise InputError(
                f"take the broker's password out of the rig, and set {PASSWORD_VARIABLE}."
            )
        self._state, self._root = state, unquote(parts.path).strip("/") or "backbead"
        if "+" in self._root or "#" in address:
            raise InputError("an MQTT topic cannot hold + or #.")
        self.name = f"MQTT {host}:{port}/{self._root}"
        self.problem: str | None = "not connected yet"
        self._outbox = outbox / f"{hashlib.sha256(self.name.encode()).hexdigest()[:16]}.json"
        self._results: deque[_Event] = deque((0.0, result) for result in self._left_over())
        self._saved = [result["weld_counter"] for _, result in self._results]
        self._woken, self._is_closed = threading.Event(), False

        self._broker, self._user = (host, port), parts.username and unquote(parts.username)
        with about(ca_file or "TLS"):
            self._tls = ssl.create_default_context(cafile=ca_file) if scheme == "mqtts" else None
        self._lost_s: float | None = None
        self._answered = 0
        """The message id of the last subscription that the broker has confirmed."""
        self._connect()
        self._thread = start_thread("mqtt", self._run)

    def _connect(self) -> None:
        """A new client each time: an old one would send its old messages again, unchanged."""
        self._client = client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._lost_s, self._answered = None, 0
        if self._user:
            client.username_pw_set(self._user, os.environ.get(PASSWORD_VARIABLE))
        if self._tls:
            client.tls_set_context(self._tls)
        client.will_set(f"{self._root}/status", _OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.connect_timeout = 1.0
        client.on_connect, client.on_message = self._connected, self._received
        client.on_connect_fail = lambda *_: self._fail(
            "no connection" + ", or its certificate is not trusted" * bool(self._tls)
        )
        client.on_disconnect, client.on_subscribe = self._disconnected, self._subscribed
        client.on_publish = lambda *_: self._woken.set() if self._results else None
        client.on_socket_open = _send_at_once
        client.connect_async(*self._broker, _KEEPALIVE_S)
        client.loop_start()

    def notify(self, news: News, judgement: Judgement) -> None:
        if news in _TOPICS:
            event = _event(news, judgement) | {"replay": self._state.is_replay}
            made_s = 0.0 if self._state.is_superseded(judgement) else time.monotonic()
            if news == "result":
                self._results.append((made_s, event))
            elif not self.problem:  # this only queues it for the library's thread
                self._publish(_TOPICS[news], _timed(made_s, event), qos=1)
            self._woken.set()

    def close(self) -> None:
        deadline_s = time.monotonic() + 1
        while self._results and not self.problem and time.monotonic() < deadline_s:
            time.sleep(0.01)
        self._is_closed = True
        self._woken.set()
        self._thread.join(1)
        with suppress(RuntimeError, ValueError):  # not connected
            self._publish("status", _OFFLINE, qos=1, retain=True).wait_for_publish(0.5)
        self._client.disconnect()
        start_thread("mqtt-stop", self._client.loop_stop).join(0.5)

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning(f"{self.name}: {problem}. Trying again.")
        self.problem, self._lost_s = problem, time.monotonic()

    def _connected(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._fail(f"the broker refuses: {reason}")
        else:
            self.problem = None
            self._subscribe()

    def _subscribe(self) -> int | None:
        return self._client.subscribe(f"{self._root}/set", qos=1)[1]

    def _subscribed(self, _: Client, __: Any, number: int, *___: Any) -> None:
        self._answered = number
        self._woken.set()

    def _disconnected(self, client: Client, *_: Any) -> None:
        if client is self._client and not self._is_closed:
            self._fail(self.problem or "the connection was lost")
            self._state.cell.distrust(self.name, "the MQTT broker was lost", since_s=_UNNOTICED_S)

    def _received(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.retain:  # it may be days old
            return
        try:
            changes = _Written.model_validate_json(message.payload).model_dump(exclude_unset=True)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{' '.join(map(str, fault['loc']))} {fault['msg']}"
            log.warning(f"{self.name}/set: ignored: {cause}")
            named = (
                name for name in _Written.model_fields if f'"{name}"'.encode() in message.payload
            )
            self._state.cell.refuse(named, _REFUSED)
            self._state.cell.distrust(self.name, _REFUSED, since_s=0.0)
            return
        for name, cause in self._state.cell.write(self.name, **changes).items():
            log.warning(f"{self.name}/set: `{name}` is refused: {cause}.")
        self._woken.set()

    def _publish(self, topic: str, text: str, *, qos: int, retain: bool = False) -> MQTTMessageInfo:
        return self._client.publish(f"{self._root}/{topic}", text, qos, retain)

    def _run(self) -> None:
        shown: Record | None = None
        status: MQTTMessageInfo | None = None
        result: MQTTMessageInfo | None = None
        asked: int | None = None
        while not self._is_closed:
            self._woken.wait(BEAT_S / 2)
            self._woken.clear()
            if result and _is_sent(result):
                result, _ = None, self._results.popleft()
            if self.problem:
                shown = status = result = asked = None
                if self._lost_s and time.monotonic() - self._lost_s > _RECONNECT_S:
                    self._client.loop_stop()
                    self._connect()
            else:
                # Never behind another, so that old news doesn't queue up for a stalled broker.
                if (record := self._state.record()) != shown and (not status or _is_sent(status)):
                    text = json.dumps({"online": True, **asdict(record)})
                    shown, status = record, self._publish("status", text, qos=0, retain=True)
                # A result would grow old unseen in a stalled connection. So first the broker has
                # to answer something, and only then is `late` worked out.
                if self._results and not result and not asked:
                    asked = self._subscribe()
                elif asked == self._answered:
                    asked, result = None, self._publish("result", _timed(*self._results[0]), qos=1)
            self._save()
        self._save()

    def _left_over(self) -> list[dict[str, Any]]:
        with about(self._outbox):
            try:
                return list(json.loads(self._outbox.read_bytes())) if self._outbox.exists() else []
            except ValueError:
                raise InputError(
                    "it is damaged. Delete it; its results are in the history."
                ) from None

    def _save(self) -> None:
        """Results that wait for the broker outlast a restart."""
        waiting = [
            one for made_s, one in self._results.copy() if self._is_closed or _is_late(made_s)
        ]
        if (counters := [result["weld_counter"] for result in waiting]) != self._saved:
            with suppress(InputError):  # a full disk is reported elsewhere
                write_atomically(self._outbox, json.dumps(waiting).encode())
                self._saved = counters


def _send_at_once(_: Client, __: Any, link: Any) -> None:
    """Or an alarm may wait 40 ms for the answer to a status."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _is_sent(message: MQTTMessageInfo) -> bool:
    return not message.rc and message.is_published()


def _is_late(made_s: float) -> bool:
    return not made_s or time.monotonic() - made_s > _LATE_S


def _timed(made_s: float, event: dict[str, Any]) -> str:
    return json.dumps(event | {"late": _is_late(made_s)})


def _event(news: News, judgement: Judgement) -> dict[str, Any]:
    weld, setup, alarm = judgement.weld, judgement.weld.setup, judgement.alarm
    event: dict[str, Any] = {
        "event": _TOPICS[news],
        "time": utc_text(),
        "weld": weld.name,
        "weld_counter": weld.id,
        "job": setup.job,
        "part": setup.part,
        "seam": setup.seam,
        "simulated": setup.is_simulated,
        "alarm": bool(alarm),
    }
    if news == "alarm" and alarm:
        event |= asdict(alarm)
    if news == "result":
        indications = [asdict(span) for span in judgement.spans if span.is_defect]
        event |= {
            "result": judgement.result,
            "why": list(judgement.why),
            "detail": detail_of(judgement),
            "unjudged_mm": judgement.unjudged_mm,
            "indications": indications,
            "out_of_limits": [asdict(o) for own in judgement.passes for o in own.out_of_limits],
        }
    return event
