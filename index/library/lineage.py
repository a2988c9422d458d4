"""Deciding which recording a sound is a copy of, from stored atoms alone."""

from collections.abc import Mapping, Sequence

from tunehound.index.library.analyse import Sound
from tunehound.index.library.checksums import checksum
from tunehound.index.library.sounds import Lineage, Sounds
from tunehound.index.match import copies
from tunehound.index.song import RecordingId, SoundId


def suspects_of(sound: Sound, stored: Sounds) -> list[SoundId]:
    """Return the few stored sounds of which a new one may be a copy."""
    span = sound.duration - copies.SLACK_SECONDS, sound.duration + copies.SLACK_SECONDS
    return list(map(SoundId, copies.suspects(sound.signature, stored.signatures(*span))))


def lineage_of(sound: Sound, suspects: Sequence[SoundId], stored: Sounds) -> Lineage:
    """Return the recording that a new sound is a copy of, or else a recording of its own."""
    if known := stored.lineage(sound.id):
        return known
    others = [
        (atoms, lineage)
        for other, atoms in stored.atoms(suspects).items()
        if (lineage := stored.lineage(other))
    ]
    return _among(sound.id, sound.atoms, others)


def judge_again(group: Sequence[SoundId], stored: Sounds) -> Mapping[SoundId, Lineage | None]:
    """Apply today's rule to sounds that were taken for copies. None means no change."""
    verdicts: dict[SoundId, Lineage | None] = dict.fromkeys(group)
    atoms, judged = stored.atoms(group), list[tuple[bytes, Lineage]]()
    for sound in group:
        if sound in atoms and (old := stored.lineage(sound)):
            new = _among(sound, atoms[sound], judged) if judged else old
            if new.recording != old.recording:
                verdicts[sound] = new
            judged.append((atoms[sound], verdicts[sound] or old))
    return verdicts


def _among(sound: SoundId, atoms: bytes, others: Sequence[tuple[bytes, Lineage]]) -> Lineage:
    for other_atoms, (recording, other_lead) in others:
        if (lead := copies.lead(atoms, other_atoms)) is not None:
            return Lineage(recording, other_lead + lead)
    # Not the sound's own id, which in a format 1 store may still name the group that it has left.
    return Lineage(RecordingId(checksum(sound)), 0.0)
