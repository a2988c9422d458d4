"""Recording through PortAudio, as an iterator of chunks that never hangs."""

import time
from collections import deque
from collections.abc import Buffer, Callable, Iterator
from contextlib import suppress
from importlib import import_module
from threading import Event
from typing import Any, Self

import numpy as np

from tunehound.client.chunks import Gap
from tunehound.index.audio.decoder import Block
from tunehound.index.errors import Code, TunehoundError

_BLOCK_SECONDS = 0.05
_BACKLOG_SECONDS = 20  # audio that nobody has read by then is dropped
_DEAD_SECONDS = 3  # a device that gives nothing for this long has died
_RETRY_SECONDS = 1
_LATE_SECONDS, _LATE_BLOCKS = 0.5, 10  # audio that stays this late for so long has been lost
_DRIFT = 1.005  # how much slower than ours a device's clock may run


class Microphone:
    """An open input device. Audio that is lost on the way comes as Gaps.

    Given `on_trouble`, it is patient: it tells of a lost device or PortAudio, and waits for it.
    """

    def __init__(
        self,
        device: str | int | None,
        on_trouble: Callable[[TunehoundError], object] | None = None,
    ) -> None:
        self._portaudio, self._on_trouble = _load_portaudio(on_trouble), on_trouble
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
        # Counted, not timed, so that a process that was held up does not blame the device.
        waits = (self._arrived.wait(1) for _ in range(_DEAD_SECONDS))
        if self._stream and (self._blocks or any(waits)):
            return
        if self._stream or not self._on_trouble:
            self.close()
            failure = self._failure("the input device stopped giving audio")
            if not self._on_trouble:
                raise failure
            self._on_trouble(failure)
        time.sleep(_RETRY_SECONDS)
        self._captured, self._captured_at = round(self.seconds() * self.rate), time.monotonic()
        with suppress(self._portaudio.PortAudioError):  # if it did not start last time
            self._portaudio._terminate()  # PortAudio lists devices only as it starts
        with suppress(TunehoundError, self._portaudio.PortAudioError):
            self._portaudio._initialize()
            self._open()

    def _open(self) -> None:
        try:
            device = self._portaudio.query_devices(self._device, "input")
            self.rate = self.rate or round(device["default_samplerate"])
            self._captured_at = time.monotonic()
            self._lag: float | None = None  # seconds by which the samples are behind the clock
            self._late_blocks = 0
            self._stream = self._portaudio.RawInputStream(
                device=self._device,
                samplerate=self.rate,
                channels=1,
                dtype="float32",
                blocksize=round(_BLOCK_SECONDS * self.rate),
                callback=self._record,
            )
            self._stream.start()
        except (ValueError, self._portaudio.PortAudioError) as error:
            self.close()
            name = "the default input device" if self._device is None else f"device {self._device}"
            raise self._failure(f"cannot open {name} ({str(error).splitlines()[0]})") from None

    def _record(self, data: Buffer, _count: int, _times: object, status: Any) -> None:
        now, samples = time.monotonic(), np.frombuffer(data, np.float32).reshape(-1, 1)
        start = self._captured + self._lost(now, len(samples), status.input_overflow)
        self._blocks.append((start, samples.copy()))
        self._captured, self._captured_at = start + len(samples), now
        self._arrived.set()

    def _lost(self, now: float, samples: int, overflowed: bool) -> int:
        """Count lost samples by the clock: PortAudio never says how many, and PulseAudio nothing.

        Audio that was only held up comes in a burst, which clears the lag.
        """
        waited, length = now - self._captured_at, samples / self.rate
        lag = 0 if self._lag is None else max(0, self._lag + waited - length * _DRIFT)
        self._late_blocks = self._late_blocks + (waited > length / 2) if lag > _LATE_SECONDS else 0
        lost = lag if overflowed or self._late_blocks > _LATE_BLOCKS else 0
        self._lag = lag - lost
        return round(lost * self.rate)

    def _failure(self, cause: str) -> TunehoundError:
        names = ""
        with suppress(self._portaudio.PortAudioError):
            inputs = (d for d in self._portaudio.query_devices() if d["max_input_channels"])
            names = ", ".join(f"{device['index']} ({device['name']})" for device in inputs)
        return TunehoundError(Code.MICROPHONE, f"{cause}; input devices: {names or 'none'}")


def _load_portaudio(on_trouble: Callable[[TunehoundError], object] | None) -> Any:
    """Importing starts PortAudio, which fails while a sound server is itself starting."""
    tried = False
    while True:
        try:
            return import_module("sounddevice")
        except OSError:
            message = "PortAudio is not installed; on Debian, run `apt install libportaudio2`"
            raise TunehoundError(Code.MICROPHONE, message) from None
        except Exception as error:  # its PortAudioError went with the failed import
            failure = TunehoundError(Code.MICROPHONE, f"PortAudio cannot start: {error}")
        if on_trouble and not tried:
            on_trouble(failure)
        elif tried and not on_trouble:
            raise failure
        tried = True
        time.sleep(_RETRY_SECONDS)
