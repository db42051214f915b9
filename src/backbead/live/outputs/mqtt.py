"""MQTT: a retained status with a last will, and an event for each start, alarm and result."""

import hashlib
import json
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
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from backbead.core.errors import InputError, about
from backbead.core.secrets import redacted
from backbead.live.judgement import Judgement, News
from backbead.live.outputs.outbox import TOPICS, Message, Outbox, event_of
from backbead.live.outputs.record import BEAT_S, OutputState, Record
from backbead.live.sockets import host_and_port
from backbead.live.store.database import Store
from backbead.live.worker import start_thread, warn

PASSWORD_VARIABLE = "BACKBEAD_MQTT_PASSWORD"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_REFUSED = "a message on `set` was refused"
_RETRY_S = 2.0
_NEW, _OLD = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
"""Only the newer one says when a message is denied."""
_KEEPALIVE_S, _RECONNECT_S = 2, 1.0
_UNNOTICED_S = 2 * _KEEPALIVE_S + 1
"""A connection may be dead for this long before that shows."""


class _Written(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    job: Annotated[int, Field(ge=0, le=65535)] = 0
    part: str = ""
    seam: str = ""
    seam_active: bool = False
    ack: bool = False
    tip_changed: bool = False
    simulated: bool = False


class MqttOutput:
    def __init__(
        self, address: str, state: OutputState, *, ca_file: Path | None, store: Store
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
        self._down: str | None = "not connected yet"
        self._denied: dict[str, str | None] = {}
        """For each topic, what the broker last had against it."""
        self._protocol, self._offline = _NEW, _status(Record(cell=state.name), online=False)
        file = f"{hashlib.sha256(self.name.encode()).hexdigest()[:16]}.json"
        self._outbox = Outbox(store.folder / "outbox" / file, store)
        self._woken, self._is_closed = threading.Event(), False

        self._broker, self._user = (host, port), parts.username and unquote(parts.username)
        with about(ca_file or "TLS"):
            self._tls = ssl.create_default_context(cafile=ca_file) if scheme == "mqtts" else None
        self._lost_s: float | None = None
        self._answered = 0
        """The message id of the last subscription that the broker has confirmed."""
        self._connect()
        self._thread = start_thread("mqtt", self._run)

    @property
    def problem(self) -> str | None:
        is_unheard = self._protocol == _OLD and time.monotonic() - self._echo_s > 1.5 * _RETRY_S
        faults = [
            *self._denied.values(),
            f"the broker does not pass {self._root}/status on, or denies reading it" * is_unheard,
        ]
        return self._down or "; ".join(filter(None, faults)) or None

    def _connect(self) -> None:
        """A new client each time: an old one would send its old messages again, unchanged."""
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, protocol=self._protocol, reconnect_on_failure=False
        )
        self._lost_s, self._answered, self._echo_s = None, 0, time.monotonic()
        self._refusals: dict[int, str] = {}
        self._unanswered = deque[tuple[str, MQTTMessageInfo]]()
        self._is_understood = False
        if self._user:
            client.username_pw_set(self._user, os.environ.get(PASSWORD_VARIABLE))
        if self._tls:
            client.tls_set_context(self._tls)
        client.will_set(f"{self._root}/status", self._offline, qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.connect_timeout = 1.0
        client.on_connect, client.on_message = self._connected, self._received
        client.on_connect_fail = lambda *_: self._fail(
            "no connection" + ", or its certificate is not trusted" * bool(self._tls)
        )
        client.on_disconnect, client.on_subscribe = self._disconnected, self._subscribed
        client.on_publish = self._published
        client.on_socket_open = _send_at_once
        client.connect_async(*self._broker, _KEEPALIVE_S)
        client.loop_start()

    def notify(self, news: News, judgement: Judgement) -> None:
        if news in TOPICS:
            event = event_of(news, judgement) | {"replay": self._state.is_replay}
            made_s = 0.0 if self._state.is_superseded(judgement) else time.monotonic()
            self._outbox.add(message := Message(event, made_s))
            if news != "result" and not self._down:  # this only queues it for the library's thread
                self._publish(TOPICS[news], message.text, qos=1)
            self._woken.set()

    def close(self) -> None:
        deadline_s = time.monotonic() + 1
        while self._outbox.results and not self._down and time.monotonic() < deadline_s:
            time.sleep(0.01)
        self._is_closed = True
        self._woken.set()
        self._thread.join(1)
        with suppress(RuntimeError, ValueError):  # not connected
            self._publish("status", self._offline, qos=1).wait_for_publish(0.5)
        self._client.disconnect()
        start_thread("mqtt-stop", self._client.loop_stop).join(0.5)

    def _fail(self, problem: str) -> None:
        if problem != self._down:
            warn(f"{self.name}: {problem}. Trying again.")
        self._down, self._lost_s = problem, time.monotonic()

    def _note(self, topic: str, denial: str | None) -> None:
        if denial and denial != self._denied.get(topic):
            warn(f"{self.name}: {denial}. Check its access rules.")
        self._denied = self._denied | {topic: denial}

    def _connected(self, client: Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        self._is_understood = reason != "Unsupported protocol version"
        if reason.is_failure:
            self._fail(f"the broker refuses: {reason}")
        else:
            self._down, self._denied = None, {}
            self._subscribe()

    def _subscribe(self) -> int | None:
        # An old broker confirms what it denies, so there we listen for our own status.
        topics = ["set", "status"][: 1 + (self._protocol == _OLD)]
        return self._client.subscribe([(f"{self._root}/{topic}", 1) for topic in topics])[1]

    def _subscribed(self, _: Client, __: Any, number: int, reasons: Any, ___: Any) -> None:
        denial = f"the broker refuses the subscription to {self._root}/set, so no input arrives"
        self._note("set", denial if reasons[0].is_failure else None)
        self._answered = number
        self._woken.set()

    def _published(self, _: Client, __: Any, number: int, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._refusals[number] = str(reason).lower()
        if self._outbox.results:
            self._woken.set()

    def _disconnected(self, client: Client, *_: Any) -> None:
        if client is self._client and not self._is_closed:
            is_too_new = self._protocol == _NEW and not self._is_understood
            self._protocol = _OLD if is_too_new else _NEW
            self._fail(self._down or "the connection was lost")
            self._state.cell.distrust(self.name, "the MQTT broker was lost", since_s=_UNNOTICED_S)

    def _received(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.retain:  # it may be days old
            return
        if message.topic == f"{self._root}/status":
            self._echo_s = time.monotonic()
            return
        try:
            changes = _Written.model_validate_json(message.payload).model_dump(exclude_unset=True)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{' '.join(map(str, fault['loc']))} {fault['msg']}"
            warn(f"{self.name}/set: ignored: {cause}")
            named = (
                name for name in _Written.model_fields if f'"{name}"'.encode() in message.payload
            )
            self._state.cell.refuse(named, _REFUSED)
            self._state.cell.distrust(self.name, _REFUSED, since_s=0.0)
            return
        for name, cause in self._state.cell.write(self.name, **changes).items():
            warn(f"{self.name}/set: `{name}` is refused: {cause}.")
        self._woken.set()

    def _publish(self, topic: str, text: str, *, qos: int) -> MQTTMessageInfo:
        sent = self._client.publish(f"{self._root}/{topic}", text, qos, retain=topic == "status")
        if qos and topic != "result" and not sent.rc:
            self._unanswered.append((topic, sent))
        return sent

    def _run(self) -> None:
        shown: Record | None = None
        status: MQTTMessageInfo | None = None
        result: MQTTMessageInfo | None = None
        asked: int | None = None
        tried_s = probed_s = 0.0
        while not self._is_closed:
            self._woken.wait(BEAT_S / 2)
            self._woken.clear()
            now_s, results = time.monotonic(), self._outbox.results
            if result and _is_sent(result):
                if self._is_taken("result", result):
                    self._outbox.remove_first()
                else:
                    tried_s = now_s
                result = None
            while self._unanswered and _is_sent(self._unanswered[0][1]):
                self._is_taken(*self._unanswered.popleft())
            if self._down:
                shown = status = result = asked = None
                if self._lost_s and now_s - self._lost_s > _RECONNECT_S:
                    self._client.loop_stop()
                    self._connect()
            else:
                # Never behind another, so that old news doesn't queue up for a stalled broker.
                record, is_due = self._state.record(), now_s - probed_s > _RETRY_S
                if (record != shown or is_due) and (not status or _is_sent(status)):
                    # Only a message with QoS 1 is answered, and so shows a denial.
                    shown, status = (
                        record,
                        self._publish("status", _status(record), qos=int(is_due)),
                    )
                    probed_s = now_s if is_due else probed_s
                # A result would grow old unseen in a stalled connection. So first the broker has
                # to answer something, and only then is `late` worked out.
                if results and not result and not asked and now_s - tried_s > _RETRY_S:
                    asked = self._subscribe()
                elif asked == self._answered:
                    asked, result = None, self._publish("result", results[0].text, qos=1)
            self._outbox.save()
        self._outbox.save()

    def _is_taken(self, topic: str, message: MQTTMessageInfo) -> bool:
        refusal = self._refusals.pop(message.mid, None)
        self._note(
            topic, refusal and f"the broker denies publishing to {self._root}/{topic}: {refusal}"
        )
        return not refusal


def _status(record: Record, *, online: bool = True) -> str:
    return json.dumps({"online": online, **asdict(record)})


def _send_at_once(_: Client, __: Any, link: Any) -> None:
    """Or an alarm may wait 40 ms for the answer to a status."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _is_sent(message: MQTTMessageInfo) -> bool:
    return not message.rc and message.is_published()
