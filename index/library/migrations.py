"""Bringing a store of an older format up to date. Nothing is decoded, and no id changes.

The last step may use schema.py. Before you change that, give the step its own copy of the tables.
"""

import json
import os
import sqlite3
from collections.abc import Callable

import msgspec

from tunehound.index.library import checksums
from tunehound.index.library.files import AUDIO_SUFFIXES, within
from tunehound.index.library.schema import TABLES
from tunehound.index.profile.speech import sounds_spoken


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Each step is one transaction, so a crash leaves the store whole, in one format or another."""
    # With these, a table can be rebuilt under its name while others go on referring to it.
    connection.executescript("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON")
    for reached, step in enumerate(STEPS[version - 1 :], version + 1):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            step(connection)
            connection.execute(f"PRAGMA user_version = {reached}")
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")


_SET_ASIDE_1 = """
DROP TRIGGER sound_unused_after_delete; DROP TRIGGER sound_unused_after_update;
DROP INDEX sounds_by_duration; DROP INDEX songs_by_sound;
ALTER TABLE files RENAME TO files_1;
ALTER TABLE sounds RENAME TO sounds_1;
ALTER TABLE songs RENAME TO songs_1;
"""
_COPY_1 = f"""
INSERT INTO files (
    path, size, modified_ns, changed_ns, fingerprint, state, code, message, named, sheets
) SELECT *, is_stray(path), CASE WHEN state = 'ignored' AND NOT may_be_music(path) THEN 0 END
FROM files_1;

INSERT INTO sounds (
    id, duration, recording, lead, rms, signature, descriptor, amplitudes,
    analysis, facts_checksum, summary_checksum, features_checksum, speech
) SELECT sounds_1.*, 1, checksum(id, 1, duration, recording, lead, rms, NULL),
    {checksums.SUMMARY}, {checksums.FEATURES}, sounds_spoken(CAST(descriptor AS BLOB))
FROM sounds_1 LEFT JOIN analyses ON sound = id;

INSERT INTO doubted_copies SELECT id FROM sounds
WHERE recording IN (SELECT recording FROM sounds GROUP BY recording HAVING count(*) > 1);

INSERT INTO songs (id, path, sound, offline, tags)
SELECT id, path, sound, offline, tags(title, artist, album) FROM songs_1;
DELETE FROM sqlite_sequence WHERE name = 'songs';
UPDATE sqlite_sequence SET name = 'songs' WHERE name = 'songs_1';

DROP TABLE songs_1; DROP TABLE sounds_1; DROP TABLE files_1;
"""


def _to_format_2(connection: sqlite3.Connection) -> None:
    """Songs become spans with full tags, and sounds gain checksums. The bulk stays where it is.

    `files.sheets` is left NULL, so the next scan reads each file's tags and sheet.
    """
    watched = within(os.fsdecode(path) for [path] in connection.execute("SELECT * FROM folders"))

    def may_be_music(path: bytes) -> bool:
        return os.fsdecode(path).lower().endswith((*AUDIO_SUFFIXES, ".cue"))

    def tags(title: str, artist: str, album: str) -> bytes:
        return msgspec.json.encode(
            {"title": title, "artists": [artist] if artist else [], "album": album}
        )

    connection.create_function("is_stray", 1, lambda path: not watched(os.fsdecode(path)))
    connection.create_function("may_be_music", 1, may_be_music)
    connection.create_function("sounds_spoken", 1, sounds_spoken)
    connection.create_function("tags", 3, tags)
    tables = TABLES.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS")
    for statement in (_SET_ASIDE_1 + tables + _COPY_1).split(";"):  # executescript would commit
        connection.execute(statement)
    settings = json.loads(connection.execute("SELECT * FROM settings").fetchone()[0])
    del settings["query"]
    connection.execute("UPDATE settings SET analysis = ?", (json.dumps(settings),))


STEPS: tuple[Callable[[sqlite3.Connection], None], ...] = (_to_format_2,)
"""In order: the first takes format 1."""
