"""What a caller can ask of a playlist. The client loads this module, so it stays light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Model = Literal["dom", "stm", "apm", "energy"]
DistanceName = Literal["sound", "ncd"]
Energy = Literal["soft", "mild", "hard"]
_Text = Annotated[str, Meta(max_length=4096)]

JINGLE_SECONDS, SET_SECONDS = 20, 25 * 60  # what is shorter, or longer, plays only on request
_SOFT_RMS, _HARD_RMS = 0.125, 0.325  # the ends of the thesis's critical interval


class Recipe(Struct, frozen=True, omit_defaults=True):
    """A playlist's options. A model ignores those of the others; msgspec checks the bounds."""

    model: Model = "dom"
    size: Annotated[int, Meta(ge=1, le=1000)] = 10  # seeds included
    weights: tuple[Annotated[float, Meta(gt=0, le=1e6)], ...] = ()  # one a seed; by default equal
    raw: bool = False  # the thesis's plain list: with copies, offline songs and runs

    # what may play
    where: _Text = ""  # a rule, such as "genre:jazz ^year:..1959"
    sounds: _Text = ""  # words that the pretrained model knows, such as "chill jazz"
    everything: bool = False  # also speech, jingles, sets, and what the standing rule bars

    # dom and stm
    distance: DistanceName = "sound"

    # apm
    gapless: bool = False
    min_length: Annotated[int, Meta(ge=1, le=30)] | None = None  # seconds; see shortest_pattern
    min_degree: Annotated[float, Meta(ge=0, le=1)] = 0.0
    tolerance: Annotated[float, Meta(ge=0, le=0.5)] = 0.0  # RMS values this close count as equal

    # energy
    epsilon: Annotated[float, Meta(ge=1e-6, le=1)] = 0.0009  # RMS
    delta: Annotated[float, Meta(ge=1e-3, le=1e4)] = 10.0  # kB of Ogg Vorbis

    @property
    def shortest_pattern(self) -> int:
        """The minimum pattern length in force: by default, the one that the thesis settled on."""
        return self.min_length or (2 if self.gapless else 10)


def energy_class(rms: float) -> Energy:
    """Class a song by its RMS, with full scale at 1."""
    return "soft" if rms < _SOFT_RMS else "mild" if rms < _HARD_RMS else "hard"
