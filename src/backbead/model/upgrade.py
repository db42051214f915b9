"""From model format 1 to format 2. Every value here is what format 1 implied, and stays."""

from typing import Any

from backbead.learn.guessing import best_guesses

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
        old_ways = {"input": kind, "with_levels": True, "overlaps_blind_zones": True}
        sensors["arc"]["preprocessing"] |= old_ways
        sensors["arc"]["needs_reference"] = card["basis"] == "labels"
    if camera := card.get("camera"):
        guards = ["gap", "no_picture", "frozen", "covered_lens", "unfamiliar"]
        sensors["camera"] = _sensor(camera, "camera-picture", guards, ["backbone", "head"])
    for own in sensors.values() if card["basis"] == "labels" else ():
        own["proof"] = _proof(own.get("validation"), card.get("welds", []))
    welds = [_without(w, "marks") | {"fingerprints": w["marks"]} for w in card.get("welds", [])]
    added = {"format_version": 2, "decision": _DECISION, "sensors": sensors, "welds": welds}
    added["blind_zones"] = {"settle_s": 1.0, "crater_s": 0.5}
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


def _proof(validation: Json | None, welds: list[Json]) -> Json:
    """Format 1 kept no score for each weld, so its lead over guessing counts however small."""
    guess = best_guesses([(weld["settings"], weld["labelled"]) for weld in welds])
    right = sum(weld["labelled"].get(state, 0) for weld, state in zip(welds, guess, strict=True))
    guessed = right / max(sum(sum(weld["labelled"].values()) for weld in welds), 1)
    accuracy = validation["accuracy"] if validation and validation["left_out"] == "welds" else None
    return {
        "beats_guessing": (accuracy or 0) > guessed,
        "accuracy": accuracy,
        "guess_accuracy": guessed,
    }


def _without(entries: Json, *keys: str) -> Json:
    return {key: value for key, value in entries.items() if key not in keys}
