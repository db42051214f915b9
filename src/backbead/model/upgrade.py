"""From model format 1 to format 2. Every value here is what format 1 implied, and stays."""

from typing import Any

Json = dict[str, Any]

_DECISION = {
    "complete": 0.65,
    "defect": 0.51,
    "defect_peak": 0.8,
    "sure_sensor": 0.9,
    "sure_step": 0.99,
    "alarm_on": 0.8,
    "alarm_off": 0.5,
    "change_per_step": 0.005,
    "steps_behind": 30,
    "steps_ahead": 8,
}
_GRAPHS = {"arc": "arc/network", "camera": "camera/backbone", "camera_head": "camera/head"}


def upgraded(card: Json, graphs: dict[str, bytes]) -> tuple[Json, dict[str, bytes]]:
    """Neither argument is changed. An unknown entry is passed on, for the reader to refuse."""
    if card["format_version"] > 1:
        return card, graphs
    sensors = {}
    if arc := card.get("arc"):
        kind = {"compact": "features", "stft-cnn": "picture"}[arc["preprocessing"]["net"]]
        guards = ["gap", "clipped", "frozen", "dead_probe", "unfamiliar"]
        sensors["arc"] = _sensor(
            arc, f"arc-{kind}", guards, ["network"] * (card["basis"] == "labels")
        )
        sensors["arc"]["preprocessing"]["input"] = kind
    if camera := card.get("camera"):
        guards = ["gap", "no_picture", "frozen", "covered_lens", "unfamiliar"]
        sensors["camera"] = _sensor(camera, "camera-picture", guards, ["backbone", "head"])
    welds = [_without(w, "marks") | {"fingerprints": w["marks"]} for w in card.get("welds", [])]
    added = {"format_version": 2, "decision": _DECISION, "sensors": sensors, "welds": welds}
    renamed = {_GRAPHS.get(name, name): graph for name, graph in graphs.items()}
    return _without(card, "arc", "camera") | added, renamed


def _sensor(card: Json, features: str, guards: list[str], graphs: list[str]) -> Json:
    """Format 1 did not list the columns. They are those of version 1 of its feature set."""
    return card | {
        "preprocessing": _without(card["preprocessing"], "net"),
        "net": card["preprocessing"]["net"],
        "features": {"name": features, "version": 1, "columns": []},
        "guards": guards,
        "graphs": graphs,
    }


def _without(entries: Json, *keys: str) -> Json:
    return {key: value for key, value in entries.items() if key not in keys}
