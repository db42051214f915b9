"""A weld's or a campaign's windows, for methods of your own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from backbead.campaign.inputs import Inputs, find_welds
from backbead.campaign.truth import true_states
from backbead.core.arrays import Array
from backbead.core.cache import ArrayCache
from backbead.core.errors import InputError, about
from backbead.core.rig_file import RigLike, find_rig
from backbead.core.states import IGNORE
from backbead.core.words import distinct
from backbead.engine.steps import middles
from backbead.files.held import Held, held_signals
from backbead.model.procedure import root_of
from backbead.sensors.arc.features import as_matrix, column_names
from backbead.sensors.arc.picture import COLUMNS, ROWS
from backbead.sensors.arc.sensor import ARC
from backbead.sensors.recordings import WeldRecordings, on_the_clock, require_recording
from backbead.sensors.samples import SampledRecording
from backbead.sensors.windows import joined, run_through
from backbead.training.options import training_options
from backbead.training.proof import SHORT_ZONES


@dataclass(frozen=True, repr=False)
class Windows:
    """Windows of 0.4 s, one for each step of settled arc. All have the same order.

    Attributes
    ----------
    steps : pandas.DataFrame
        `weld`, `time_s` and `position_mm`, as in the `steps` of results and scores; and `truth`,
        which is missing where a step has no label.
    features : pandas.DataFrame
        A column for each feature.
    pictures : ndarray of uint8, shape (n, 175, 131), or None
        The resistance's STFT by time and frequency, as `stft-cnn` takes it.
    """

    steps: pd.DataFrame
    features: pd.DataFrame
    pictures: Array | None

    @property
    def labels(self) -> "pd.Series[str]":
        """The `truth` of each window."""
        return self.steps["truth"]

    def to_frame(self) -> pd.DataFrame:
        """Give `steps` and `features` side by side."""
        return pd.concat([self.steps, self.features], axis=1)

    def __repr__(self) -> str:
        return f"<Windows: {len(self.steps):,}, each with {self.features.shape[1]} features>"


def read_windows(
    inputs: "Inputs | Held | Iterable[Held]", *, rig: RigLike = None, pictures: bool = False
) -> Windows:
    """Cut current and voltage into the windows that models learn from.

    Steps in the blind zones of 0.5 s and 0.25 s are left out, and so are those with a gap, a
    clipped or a frozen signal. All welds get the rate of the slowest.

    Parameters
    ----------
    inputs : str, Path, Campaign, Signal, DataFrame or a list of them
        Recordings, folders of them, or campaigns. Labels come from a trial log.
    rig : Rig, str or Path, optional
        By default, the rig.toml beside each input.
    pictures : bool, default False
        Make the pictures too. They take 23 kB a window, or 14 MB for 30 s.

    Returns
    -------
    Windows
    """
    held = held_signals(inputs, rig)
    found = [] if held else find_welds(cast(Inputs, inputs), rig, None)
    welds = [root_of(weld) for weld in found if weld.rig.process.has_root]
    sources = [(name, find_rig(rig or one.rig), None) for name, one in held.items()] + [
        (name, w.rig, w) for name, w in zip(distinct([w.name for w in welds]), welds, strict=True)
    ]

    def opened(number: int) -> SampledRecording:
        name, _, weld = sources[number]
        if weld is None:
            return SampledRecording.of(held[name])
        require_recording(weld, {ARC.name: ARC})
        return cast(SampledRecording, WeldRecordings(weld, {ARC.name: ARC}).opened[ARC.name])

    if not sources:
        raise InputError("none of the welds is a root pass.")
    summaries, cache = [], ArrayCache()
    for number, (name, own, _) in enumerate(sources):
        with about(f"weld '{name}'"):
            summaries.append(ARC.summarize(opened(number), own, cache))
    options = training_options({"arc_net": "stft-cnn" if pictures else "compact"})
    preprocessing = ARC.preprocessing(summaries, options)
    tables, matrices = list[pd.DataFrame](), list[pd.DataFrame]()
    drawn = [np.zeros((0, COLUMNS, ROWS), np.uint8)]
    for number, (name, own, weld) in enumerate(sources):
        recording = opened(number)
        extractor = ARC.extractor(
            preprocessing, own.with_blind_zones(SHORT_ZONES), recording.rate_hz
        )
        chunks = recording.chunks()
        chunks = on_the_clock(chunks, weld, ARC, recording.rate_hz) if weld else chunks
        batch = joined([one for _, one in run_through(extractor, chunks)])
        steps = extractor.take(final=True)
        truth = true_states(weld, steps) if weld else np.full(len(steps), IGNORE, object)
        kept = [n for n, step in enumerate(steps) if step.settled and not step.reason]
        rows, (time_s, position_mm) = [steps[n].row or 0 for n in kept], middles(steps)
        where = {"time_s": time_s, "position_mm": position_mm}
        labels = pd.Series(truth, dtype="str").mask(truth == IGNORE)
        tables.append(pd.DataFrame({"weld": name, **where, "truth": labels}).iloc[kept])
        if rows:
            matrices.append(
                pd.DataFrame(as_matrix(batch.features)[rows], columns=column_names(batch.features))
            )
            drawn += [batch.inputs[rows]] if pictures else []
    return Windows(
        pd.concat(tables, ignore_index=True),
        pd.concat(matrices or [pd.DataFrame()], ignore_index=True),
        np.concatenate(drawn) if pictures else None,
    )
