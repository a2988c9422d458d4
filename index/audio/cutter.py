"""A span of an audio file as a FLAC file of its own, which any player can play."""

from typing import BinaryIO

import numpy as np
import soundfile

from tunehound.index.audio.decoder import open_audio

_BLOCK_SECONDS = 4


def write_flac(source: BinaryIO, start: float, end: float, target: BinaryIO) -> None:
    """Write the audio between two times, in seconds. Of a lossless file, every sample is kept."""
    with open_audio(source, _BLOCK_SECONDS, start) as audio:
        left = round(end * audio.rate) - round(start * audio.rate)
        bits = 16 if audio.bits <= 16 else 24
        shape = audio.rate, audio.channels, f"PCM_{bits}"
        try:
            with soundfile.SoundFile(
                target.fileno(), "w", *shape, format="FLAC", closefd=False, compression_level=0
            ) as flac:
                for block in audio.blocks:
                    scale = 2 ** (bits - 1)
                    whole = np.rint(np.nan_to_num(block[:left]) * scale).clip(-scale, scale - 1)
                    flac.write(whole.astype(np.int32) << (32 - bits))
                    if not (left := left - len(whole)):
                        break
        except soundfile.SoundFileError as error:
            raise OSError(str(error)) from None
