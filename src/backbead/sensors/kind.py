"""The protocol that every sensor implements, and the values that cross it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from backbead.core.arrays import Array
from backbead.core.cache import ArrayCache
from backbead.core.options import TrainingOptions
from backbead.core.progress import Progress
from backbead.core.rig import Rig
from backbead.core.rig_table import RigTable
from backbead.core.sensor import Doubts, Step, Wording
from backbead.engine.network import Network
from backbead.engine.tracking import LevelModel
from backbead.learn.examples import Examples, LeftOut, Validation


class Chunk(NamedTuple):
    """A piece of a recording: samples of shape (channels, n), or one frame."""

    data: Any
    time_s: float | None = None
    """Of the frame, or of the end of the samples. None for an independent still."""
    name: str | None = None


class Recording(Protocol):
    """One sensor's file, open."""

    @property
    def rate_hz(self) -> float | None:
        """None for frames."""

    @property
    def simulated(self) -> bool: ...

    @property
    def damage(self) -> str | None:
        """What was lost. It may be known only once the chunks have been read."""

    def chunks(self, duration_s: float | None = None) -> Iterator[Chunk]:
        """In time order. Samples come `duration_s` at a time, or else as suits the memory."""


@dataclass(frozen=True)
class Summary:
    """What training needs to know of a recording before it has chosen the preprocessing."""

    fingerprints: frozenset[int]
    """Hashes by which copies of the recording are known."""
    levels: Mapping[str, float] = field(default_factory=dict)
    rate_hz: float | None = None
    chunks: list[Chunk] | None = None
    """Prepared ones, if reading the file again would be slow."""


class Batch(NamedTuple):
    """The inputs of some steps, a row each."""

    inputs: Any = ()
    """What the network takes: an array, or a list."""
    features: Mapping[str, Array] = {}
    """By name, for the guards."""


class Extractor(Protocol):
    """Turns one weld's chunks into steps and inputs. Any chunking must give the same."""

    def push(self, chunk: Chunk) -> None: ...

    def provisional(self, *, final: bool) -> tuple[list[Step], Batch]:
        """The newest steps, from the past alone, and all new inputs. No crater is known yet."""

    def take(self, *, final: bool) -> list[Step]:
        """After `provisional`, the steps that no later chunk can change; or all of them."""

    def doubts(self) -> Doubts:
        """After the last `take`."""


class Estimate(NamedTuple):
    """What a reader makes of one input."""

    probabilities: Array
    unfamiliar: str | None = None
    """What is unlike the training welds, in words."""
    values: Mapping[str, float] = {}
    channels: Array | None = None
    """What the card's `level_model` describes."""
    unlike_complete: str | None = None
    """What is unlike the complete training welds, in words. It may go by the last 2.5 s."""
    cues: Array | None = None
    """Numbers that describe the input, where it is not a row of numbers itself."""
    newest_channels: Array | None = None
    """`channels` with the newest level, if the `level_model` has one."""


class BeadInputs(NamedTuple):
    """What the back bead's height is learnt from, a row for each input."""

    cues: Array
    level_v: Array | None = None
    """Shape (n, 1). Unlike the cues, it may shift."""
    means: Array | None = None
    """The current, the voltage and the power."""

    @property
    def current_a(self) -> Array:
        return np.ones(len(self.cues)) if self.means is None else self.means[:, 0]

    def of(self, *, is_level: bool) -> Array:
        return self.level_v if is_level and self.level_v is not None else self.cues


Reader = Callable[[Batch], list[Estimate]]
"""Takes one weld's inputs, in order."""


@dataclass(frozen=True)
class FeatureSet:
    """What the stored networks and limits were fitted on. Any change needs a new version."""

    name: str
    version: int
    columns: list[str]


@dataclass(frozen=True)
class Proof:
    """Whether a sensor has clearly beaten guessing, on whole welds that it was not fitted on."""

    beats_guessing: bool
    accuracy: float | None
    """None if no welds could be left out."""
    guess_accuracy: float
    """The better of naming the commonest state, and of going by the settings."""


@dataclass(frozen=True, kw_only=True)
class SensorCard:
    """A sensor's part of a model's card. Each kind adds its own fields."""

    preprocessing: Any
    features: FeatureSet
    guards: list[str]
    limits_left_out: LeftOut
    net: str
    graphs: list[str]
    """The names of its ONNX graphs."""
    evidence: float = 1.0
    """The weight of 50 ms of its probabilities in smoothing."""
    validation: Validation | None = None
    proof: Proof | None = None
    """None for a model of good welds alone, which has nothing to tell apart."""
    level_model: LevelModel | None = None
    """Where its level is a cue. Its offset is then followed along with the state."""
    needs_reference: bool = False
    """Its level is the only cue, so a shift would pass for another state."""

    @property
    def named_guards(self) -> list[str]:
        """Every guard that judging has to apply."""
        return self.guards

    def facts(self) -> dict[str, float]:
        """What `train` reports of it, beyond what all sensors have."""
        return {}


@dataclass(frozen=True, eq=False)
class SensorExamples(Examples):
    """The labelled steps that one sensor learns from."""

    class_names: list[str]
    preprocessing: Any
    feature: Callable[[str], Array]
    """Gives one of the batches' features for all rows."""


class Fitted(NamedTuple):
    """One sensor's part of a model."""

    card: Any
    networks: dict[str, Network]
    classes: list[str]
    in_torch: Callable[[Array], Array] | None = None
    """Straight after training: the probabilities before export, to check the export against."""
    left_out: Array | None = None
    """Likewise: each example's class by a fit without its weld, or -1."""


Measure = Callable[[Any], list[Batch]]
"""Takes a preprocessing, and gives each reference weld's inputs where the arc has settled."""


@dataclass(frozen=True)
class Perturbation:
    """A change that production brings, under which `evaluate` judges every weld again.

    Parameters
    ----------
    label : str
        Its name in the table, such as "+1 V".
    advice : str
        What to say if it makes defects pass.
    apply : callable
        Takes a chunk's data as recorded, and the rig. Returns the changed data.
    keys : dict, optional
        `offset_v` or `exposure`, for its row in the JSON. Other sensors leave this out.
    """

    label: str
    advice: str
    apply: Callable[[Any, Rig], Any]
    keys: Mapping[str, float] = field(default_factory=dict)


class Activity(NamedTuple):
    """What one chunk shows at once, for the monitor to cut its input into welds."""

    burning: bool | None
    problem: str | None = None


Detector = Callable[[Chunk, Any, Rig], Activity]
"""Takes one source's prepared chunks in order, with the model's preprocessing or None."""


class SensorKind(ABC):
    """One kind of sensor. For a sampled channel, derive from `SampledSensor` instead.

    Attributes
    ----------
    name : str
        Its table in the rig, its key in the model, and its name for `sensors=`.
    column : str
        Its column in the trial log.
    suffixes : tuple of str
        The endings of its files, in lower case.
    is_sampled : bool
        True for samples at a fixed rate, and False for frames that each have a time.
    settings : type
        The `RigTable` of its table.
    card_type : type
        Its `SensorCard`.
    guards : tuple of str
        The names of the guards that it knows. A model with any other is refused.
    fewest_complete : int
        How many steps labelled complete it needs, to know a good weld.
    prepares_in_threads : bool, default False
        Whether `prepare` may work on several chunks of a file at once.
    """

    name: str
    column: str
    suffixes: tuple[str, ...]
    is_sampled: bool
    settings: type[RigTable] = RigTable
    card_type: type[SensorCard]
    guards: tuple[str, ...]
    fewest_complete, prepares_in_threads = 1, False

    @property
    def wording(self) -> Wording:
        """How messages speak of it."""
        own = f"the sensor '{self.name}'"
        absent = f"there is no recording from {own}"
        return Wording(
            self.name,
            f"a recording from {own}",
            ("gap", absent),
            f"{own} shows an arc",
            f"{own} shows no arc",
        )

    @abstractmethod
    def open(self, path: Path, rig: Rig) -> Recording:
        """Open a file. Raises `InputError` with the cause and the fix."""

    @abstractmethod
    def prepare(self, data: Any, rig: Rig) -> Any:
        """Check a chunk's data, and copy or reduce it to what the extractor takes."""

    @abstractmethod
    def summarize(self, recording: Any, rig: Rig, cache: ArrayCache) -> Summary:
        """Look through a recording that is to be trained on or scored."""

    def checked(self, options: TrainingOptions) -> TrainingOptions:
        """The options, with its network looked up. Raises `UsageError` for a wrong one."""
        return options

    @abstractmethod
    def preprocessing(self, summaries: Sequence[Summary], options: TrainingOptions) -> Any:
        """The settings that suit these recordings: a frozen dataclass, stored in the card."""

    @abstractmethod
    def feature_set(self, preprocessing: Any) -> FeatureSet:
        """What its extractor computes."""

    @abstractmethod
    def extractor(self, preprocessing: Any, rig: Rig, rate_hz: float | None) -> Extractor:
        """For one weld. Raises `InputError` if the rate is too slow."""

    @abstractmethod
    def fit(self, examples: SensorExamples, options: TrainingOptions, progress: Progress) -> Fitted:
        """Its part of the card, and its ONNX graphs. Only this may import torch."""

    @abstractmethod
    def reader(self, fitted: Fitted) -> Reader:
        """For one weld."""

    @abstractmethod
    def detector(self, rate_hz: float | None) -> Detector:
        """For one live source."""

    def bead_inputs(
        self, fitted: Fitted, batch: Batch, read: Callable[[], list[Estimate]]
    ) -> BeadInputs | None:
        """For the back bead's height. `read` gives the batch's estimates."""
        if isinstance(batch.inputs, np.ndarray) and batch.inputs.ndim == 2:
            return BeadInputs(batch.inputs)
        cues = [one.cues for one in read()]
        return None if any(one is None for one in cues) else BeadInputs(np.array(cues))

    def zeroed(self, fitted: Fitted, measure: Measure) -> tuple[Any, dict[str, float]]:
        """For a reference: its card with a new correction, and the shift that it has measured.

        Raises `InputError` if the welds differ from the training welds in more than a shift.
        """
        return fitted.card, {}

    def perturbations(self) -> Sequence[Perturbation]:
        """What drifts in production."""
        return ()

    def warm_up(self, fitted: Fitted) -> None:  # noqa: B027
        """Before a monitor starts, do whatever would make the first chunk slow."""
