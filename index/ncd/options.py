"""What a caller can ask of an NCD rebuild. The client loads this module, so it stays light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Compressor = Literal["symbols", "bzip2", "flac", "vorbis"]
Combination = Literal["concatenate", "interleave", "mix"]


class NcdOptions(Struct, frozen=True):
    compressor: Compressor = "symbols"  # the others compress audio, and so decode the files
    combination: Combination | None = None  # see `combine`
    sizes: bool = False  # also measure the Ogg Vorbis sizes that the energy model uses
    neighbours: Annotated[int, Meta(ge=1, le=10_000)] = 64  # songs that each is compared with

    @property
    def combine(self) -> Combination:
        """How two songs become one input. By default the audio codecs mix, as in the thesis."""
        usual: Combination = "mix" if self.compressor in ("flac", "vorbis") else "concatenate"
        return self.combination or usual
