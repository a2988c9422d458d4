"""When a file is read again: which of its parts keep an id, and which stay removed."""

from collections.abc import Sequence
from typing import NamedTuple

from tunehound.index.library.cue import Track
from tunehound.index.library.files import File, Trace
from tunehound.index.library.reading import Part, Reading
from tunehound.index.library.sketch import PADDING_SECONDS
from tunehound.index.library.sounds import Sounds
from tunehound.index.library.store import Entry
from tunehound.index.library.versions import are_related
from tunehound.index.song import Song, SoundId


class Succession(NamedTuple):
    """What a file is to hold."""

    parts: Sequence[Part]  # all but those that were removed
    entries: Sequence[Entry]
    removals: tuple[Trace, ...]
    retired: tuple[Trace, ...]


def succeed(
    known: File, songs: Sequence[Song], reading: Reading, sounds: Sounds, *, unchanged: bool
) -> Succession:
    """Compare a new reading with what the file held. An image forgets none of its tracks."""
    is_image = bool(known.ends or known.retired or reading.ends)
    same_audio = unchanged or (is_image and _has_same_audio(known, songs, reading, sounds))

    def aged(traces: Sequence[Trace]) -> list[Trace]:
        """A span says nothing of other audio."""
        return [trace if same_audio else trace._replace(start=0.0, end=0.0) for trace in traces]

    def is_about(part: Part, trace: Trace) -> bool:
        return _overlap(trace, part.track) and (
            same_audio or not part.sound or _is_related(trace.digest, part, sounds)
        )

    def is_removed(part: Part) -> bool:
        if any(r.digest == reading.digest or _overlap(r, part.track) for r in removals):
            return True
        is_alike = any(map(part.matches, removals))
        return is_alike and not any(_is_in_place(part, trace) for trace in (*held, *retired))

    removals, retired = aged(known.removals), aged(known.retired)
    held = [sounds.trace(song) for song in songs]
    parts = [part for part in reading.parts if not is_removed(part)]
    if same_audio and known.state == "removed" and removals:  # however it is now cut
        parts = []
    was = dict[int, Trace]()
    for fits in (_is_in_place, Part.matches, is_about):
        for number, part in enumerate(parts):
            # The sound of a retired track is no longer stored.
            lefts = (held, retired) if part.sound else (held,)
            fitting = ((left, trace) for left in lefts for trace in left if fits(part, trace))
            if number not in was and (found := next(fitting, None)):
                left, was[number] = found
                left.remove(was[number])
    entries = [
        Entry(was[n].id if n in was else None, track, sound.id if sound else SoundId(was[n].digest))
        for n, (track, sound) in enumerate(parts)
        if sound or n in was
    ]
    if is_image:
        return Succession(parts, entries, tuple(removals), (*retired, *aged(held)))
    is_barred = same_audio or len(parts) < len(reading.parts)
    return Succession(parts, entries, known.removals if is_barred else (), ())


def _has_same_audio(known: File, songs: Sequence[Song], reading: Reading, sounds: Sounds) -> bool:
    """Whether an image has only been retagged, as when its embedded sheet is edited."""
    whole = reading.parts[0].sound
    length = reading.ends[-1] if reading.ends else whole and whole.duration
    lengths = known.ends[-1:] or [song.duration for song in songs]
    if not length or all(abs(length - before) > PADDING_SECONDS for before in lengths):
        return False
    if not songs:  # all were removed, so there are no atoms to compare
        return reading.ends[:-1] != known.ends[:-1]
    longest = max(songs, key=lambda song: song.duration)
    return any(_is_related(longest.sound, part, sounds) for part in reading.parts)


def _is_related(sound: int, part: Part, sounds: Sounds) -> bool:
    atoms = sounds.atoms([sound]).get(sound)
    return atoms is None or part.sound is None or are_related(atoms, part.sound.atoms)


def _is_in_place(part: Part, trace: Trace) -> bool:
    """Only their places tell apart tracks with the same audio, such as silent ones."""
    return _overlap(trace, part.track) and part.matches(trace)


def _overlap(old: Trace, new: Track) -> bool:
    """Whether both are the whole file, or tracks that share over half of each."""
    if old.end is None or new.end is None:
        return old.end is new.end
    shared = min(old.end, new.end) - max(old.start, new.start)
    return 2 * shared > max(old.end - old.start, new.end - new.start)
