"""Recording through PortAudio, as an iterator of chunks that never hangs."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from threading import Event
from typing import Any, Self

import numpy as np

from tunehound.client.hearing import Gap
from tunehound.index.audio.decoder import Block
from tunehound.index.errors import Code, TunehoundError

_BLOCK_SECONDS = 0.05
_BACKLOG_SECONDS = 20  # audio that nobody has read by then is dropped
_DEAD_SECONDS = 3  # a device that gives nothing for this long has died


class Microphone:
    """An open input device. One that is `patient` waits for a lost device, and yields Gaps."""

    def __init__(self, device: str | int | None, *, patient: bool = False) -> None:
        try:
            import sounddevice
        except OSError:
            message = "PortAudio is not installed; on Debian, run `apt install libportaudio2`"
            raise TunehoundError(Code.MICROPHONE, message) from None
        self._portaudio, self._patient = sounddevice, patient
        self._device = int(device) if isinstance(device, str) and device.isdecimal() else device
        self._blocks: deque[tuple[int, Block]] = deque(
            maxlen=round(_BACKLOG_SECONDS / _BLOCK_SECONDS)
        )
        self._arrived = Event()
        self._captured = 0  # samples, lost ones included
        self._stream: Any = None
        self.rate = 0
        self.level_db = -np.inf  # of the latest audio, against full scale
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if stream := self._stream:
            self._stream = None
            stream.close()

    def seconds(self) -> float:
        """Return the present, as a time in the stream. It runs on after closing."""
        return self._captured / self.rate + time.monotonic() - self._captured_at

    def __iter__(self) -> Iterator[Block | Gap]:
        position = 0
        while True:
            if not self._blocks:
                self._await_audio()
            captured = self._captured  # first, or a block that came just now would count as lost
            start, blocks = self._blocks[0][0] if self._blocks else captured, []
            while position < start:
                gap = min(start - position, self.rate)
                position += gap
                yield Gap(gap)
            while self._blocks and self._blocks[0][0] == position:
                blocks.append(self._blocks.popleft()[1])
                position += len(blocks[-1])
            if blocks:
                self.level_db = 10 * np.log10(np.var(blocks[-1]) + 1e-12)
                yield np.concatenate(blocks)

    def _await_audio(self) -> None:
        """Return with audio to read or, if patient, with a lost second added to the count."""
        self._arrived.clear()
        if self._stream and (self._blocks or self._arrived.wait(_DEAD_SECONDS)):
            return
        self.close()
        if not self._patient:
            raise self._failure("the input device stopped giving audio")
        time.sleep(1)
        self._captured, self._captured_at = round(self.seconds() * self.rate), time.monotonic()
        with suppress(TunehoundError, self._portaudio.PortAudioError):
            self._portaudio._terminate()  # PortAudio lists devices only as it starts
            self._portaudio._initialize()
            self._open()

    def _open(self) -> None:
        try:
            device = self._portaudio.query_devices(self._device, "input")
            self.rate = self.rate or round(device["default_samplerate"])
            self._captured_at = time.monotonic()
            self._stream = self._portaudio.InputStream(
                device=self._device,
                samplerate=self.rate,
                channels=1,
                blocksize=round(_BLOCK_SECONDS * self.rate),
                callback=self._record,
            )
            self._stream.start()
        except (ValueError, self._portaudio.PortAudioError) as error:
            self.close()
            name = "the default input device" if self._device is None else f"device {self._device}"
            raise self._failure(f"cannot open {name} ({str(error).splitlines()[0]})") from None

    def _record(self, samples: Block, *_: object) -> None:
        self._blocks.append((self._captured, samples.copy()))
        self._captured, self._captured_at = self._captured + len(samples), time.monotonic()
        self._arrived.set()

    def _failure(self, cause: str) -> TunehoundError:
        inputs = (d for d in self._portaudio.query_devices() if d["max_input_channels"])
        names = ", ".join(f"{device['index']} ({device['name']})" for device in inputs)
        return TunehoundError(Code.MICROPHONE, f"{cause}; input devices: {names or 'none'}")
