"""The store's format. Whoever changes it raises VERSION and adds a step to migrations.py."""

import json
from dataclasses import asdict

from tunehound.index.settings import ANALYSIS

APPLICATION_ID = int.from_bytes(b"Tune")
VERSION = 2

# Paths are blobs, as a file's name need not be text. What every start reads is in `sounds`, and
# the bulk is apart, in `analyses`. `File` and `Song` explain the columns that bear their names.
TABLES = """
CREATE TABLE settings (analysis TEXT NOT NULL);
CREATE TABLE folders (path BLOB PRIMARY KEY);
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    changed_ns INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    state TEXT NOT NULL,
    code TEXT,
    message TEXT NOT NULL,
    named INTEGER NOT NULL DEFAULT 0,
    video INTEGER NOT NULL DEFAULT 0,
    sheets INTEGER,
    ends TEXT,  -- JSON
    removals TEXT,  -- JSON, with the retired songs
    removed_with BLOB
);
CREATE TABLE sounds (
    id INTEGER PRIMARY KEY,
    analysis INTEGER NOT NULL,  -- the ANALYSIS_VERSION that made it
    duration REAL NOT NULL,
    recording INTEGER NOT NULL,
    lead REAL NOT NULL,
    rms REAL NOT NULL,
    bandwidth REAL,
    speech REAL,  -- 1 if its descriptor is that of speech, else 0
    facts_checksum INTEGER,  -- these three: see checksums.py
    summary_checksum INTEGER,
    features_checksum INTEGER,
    signature BLOB NOT NULL,
    descriptor BLOB NOT NULL,
    amplitudes BLOB NOT NULL
);
CREATE INDEX sounds_by_duration ON sounds (duration, signature);
CREATE TABLE analyses (
    sound INTEGER NOT NULL UNIQUE REFERENCES sounds ON DELETE CASCADE,
    atoms BLOB NOT NULL,
    features BLOB NOT NULL
);
CREATE TABLE doubted_copies (  -- sounds that an older rule made copies, until they are judged again
    sound INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE
);
CREATE TABLE embeddings (  -- what a pretrained model hears in a sound
    sound INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,
    tags BLOB NOT NULL
);
CREATE TABLE songs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL REFERENCES files ON UPDATE CASCADE,
    sound INTEGER NOT NULL REFERENCES sounds,
    offline INTEGER NOT NULL DEFAULT 0,
    start REAL NOT NULL DEFAULT 0,
    end REAL,
    sheet BLOB,
    position INTEGER NOT NULL DEFAULT 0,
    tags BLOB NOT NULL  -- JSON, so a new tag needs no new format
);
CREATE INDEX songs_by_path ON songs (path);
CREATE INDEX songs_by_sound ON songs (sound);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    heard REAL NOT NULL,
    finished INTEGER NOT NULL
);
CREATE TABLE played_songs (  -- no reference to songs, as a play outlives its song
    id INTEGER PRIMARY KEY,
    song BLOB NOT NULL  -- in msgpack, as the protocol last gave it
);
CREATE TABLE plays (  -- with unknown stretches and outages: see daemon/history/table.py
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES sources,
    kind TEXT NOT NULL,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    start REAL NOT NULL,
    song INTEGER REFERENCES played_songs,
    offset REAL NOT NULL,
    speed REAL NOT NULL,
    pitch REAL NOT NULL,
    confidence REAL NOT NULL
);
CREATE INDEX plays_by_time ON plays (started);
CREATE INDEX plays_by_source ON plays (source, started);
CREATE INDEX plays_by_song ON plays (song, started, ended, source);
"""


def song_settings() -> str:
    """The analysis settings that stored atoms depend on, as JSON. A query's are not among them."""
    return json.dumps({name: value for name, value in asdict(ANALYSIS).items() if name != "query"})
