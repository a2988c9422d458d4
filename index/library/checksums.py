"""Noticing a stored analysis that has been damaged. SQLite checks only its own structure.

Each checksum covers columns that are read together. Atoms need none: a sound's id is their digest.
"""

import sqlite3

import msgspec
import xxhash

from tunehound.index.song import SoundId

FACTS = "checksum(sounds.id, analysis, duration, recording, lead, rms, bandwidth)"
SUMMARY = "checksum(signature, descriptor, amplitudes)"
FEATURES = "checksum(features)"

# Conditions in SQL. A row that is missing from an outer join fails them.
FACTS_HOLD = f"facts_checksum IS {FACTS}"
SUMMARY_HOLDS = f"summary_checksum IS {SUMMARY}"
FEATURES_HOLD = f"features_checksum IS {FEATURES}"
ATOMS_HOLD = "sounds.id IS sound_id(duration, rms, atoms, analysis)"
ALL_HOLD = " AND ".join((FACTS_HOLD, SUMMARY_HOLDS, FEATURES_HOLD, ATOMS_HOLD))

_encode = msgspec.msgpack.Encoder().encode


def checksum(*values: object) -> int:
    """Digest some plain values into a number that SQLite can hold."""
    return xxhash.xxh3_64_intdigest(_encode(values)) >> 1


def sound_id(duration: float, rms: float, atoms: bytes, version: int) -> SoundId:
    """Another version of the analysis gives another id, so nothing derived from one goes stale."""
    content = repr((duration, rms)).encode() + atoms
    return SoundId(xxhash.xxh3_64_intdigest(content, seed=version - 1) >> 1)


def install(connection: sqlite3.Connection) -> None:
    """Let a connection's SQL call the two functions above."""

    def stored_id(duration: float, rms: float, atoms: object, version: object) -> int:
        usable = isinstance(atoms, bytes) and isinstance(version, int)
        return sound_id(duration, rms, atoms, version) if usable else -1  # type: ignore[arg-type]

    connection.create_function("checksum", -1, checksum, deterministic=True)
    connection.create_function("sound_id", 4, stored_id, deterministic=True)
