"""What engineers head their columns with, and the rig's way to say so."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from backbead.core.errors import InputError
from backbead.core.text import squeezed
from backbead.files.tables.layout import name_keys
from backbead.files.tables.table import Column, Table
from backbead.files.units import Units


def _numbered(words: str) -> list[str]:
    return [word + end for word in words.split() for end in ("no", "number", "id", "nr", "")]


USUAL_HEADERS = {
    "weld": [
        *_numbered("weld trial test run sample specimen coupon versuch probe"),
        "id",
        "no",
        "nr",
    ],
    "signal": [
        *("signal", "loggerfile", "signalfile", "datafile", "daqfile", "logfile", "logger"),
        *("file", "filename", "recording", "messdatei", "datei"),
    ],
    "state": [
        *("state", "penetration", "finding", "defect", "defecttype", "indication", "result"),
        *("outcome", "verdict", "assessment", "quality", "type", "befund", "ergebnis"),
    ],
    "wire_feed": ["wirefeed", "wirefeedspeed", "wfs", "wirespeed", "feed", "drahtvorschub"],
    "root_gap": ["rootgap", "gap", "rootopening", "spalt"],
    "travel_speed": ["travelspeed", "travel", "ts", "speed", "weldspeed", "weldingspeed"],
    "seam_length": ["seamlength", "weldlength", "jointlength", "length", "nahtlänge"],
    "part": _numbered("part serial"),
    "seam": [*_numbered("seam"), "jointno", "jointid"],
    "pass": _numbered("pass layer"),
    "start": ["start", "from", "begin", "von", "anfang"],
    "end": ["end", "to", "stop", "bis", "ende"],
    "length": ["length", "extent", "defectlength", "länge"],
    "position": ["position", "at", "macro", "macroat", "macrosection", "section", "location"],
}
"""Squeezed, and the likeliest first."""


def usual_column(table: Table, name: str) -> Column | None:
    return next(filter(None, map(table.column, USUAL_HEADERS[name])), None)


def header_keys(headers: Collection[str]) -> list[str]:
    return [key for header in headers for key in sorted(name_keys(header)) if key]


def renamed(
    table: Table, headers: Mapping[str, str], measures: Mapping[str, Units], section: str
) -> Table:
    """With our names for the `headers` that the rig gives under `section`.

    A name of the `measures` may end in a unit, which counts where the header has none.
    """
    found = {ours: table.column(theirs) for ours, theirs in headers.items()}
    own = []
    for ours, column in found.items():
        if column:
            stem = next((s for s in measures if squeezed(ours).startswith(squeezed(s))), None)
            unit = squeezed(ours).removeprefix(squeezed(stem or ours)) or None
            has_unit = stem is None or measures[stem].factor(column.unit or "")
            own.append(
                replace(
                    column, name=stem or ours, unit=column.unit if has_unit else unit or column.unit
                )
            )
        # A rig may also serve a log that has our names, such as an export.
        elif headers[ours] and any(found.values()):
            raise InputError(
                f"it has no column '{headers[ours]}', which the rig gives for {ours} under "
                f"[{section}]. Its header is: {table.header}."
            )
    taken = {squeezed(one.name) for one in own} | {squeezed(k) for k, v in headers.items() if not v}
    rest = [
        replace(one, name=f"logged {one.name}") if name_keys(one.name) & taken else one
        for one in table.columns
        if one not in found.values()
    ]
    return replace(table, columns=[*own, *rest])
