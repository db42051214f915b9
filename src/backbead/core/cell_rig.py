"""The rig's tables about the cell: its handshake, its outputs and the trim."""

from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    PositiveFloat,
    StrictBool,
    field_validator,
)

from backbead.core.rig_table import RigTable

LONGEST_ID = 32
Peers = Annotated[
    tuple[IPvAnyNetwork, ...],
    BeforeValidator(lambda v: [str(one) for one in (v if isinstance(v, list | tuple) else [v])]),
    Field(min_length=1),
]
"""The addresses and networks that may connect to a listener."""


class CellRig(RigTable):
    name: Annotated[str, Field(min_length=1, max_length=LONGEST_ID)] | None = None
    weld_gap_s: Annotated[float, Field(ge=0.3, le=600)] = 2.0
    pass_gap_s: Annotated[float, Field(ge=0.3, le=3600)] = 120.0
    ok_expires_s: PositiveFloat = 10.0
    handshake: StrictBool | None = None


class ControlRig(RigTable):
    max_trim: Annotated[float, Field(ge=0, le=0.3)] = 0.1
    max_trim_per_s: Annotated[float, Field(gt=0, le=1)] = 0.1


class OutputsRig(RigTable):
    mqtt: tuple[str, ...] = ()
    opcua: tuple[str, ...] = ()
    modbus: tuple[str, ...] = ()
    mqtt_ca_file: str | None = None
    opcua_peers: Peers | None = None
    modbus_peers: Peers | None = None

    @field_validator("mqtt", "opcua", "modbus", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [str(one) for one in (value if isinstance(value, list | tuple) else [value])]
