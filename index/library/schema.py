"""The store's format. Whoever changes it, or the analysis, raises VERSION and adds a migration."""

APPLICATION_ID = int.from_bytes(b"Tune")
VERSION = 1

# Paths are blobs, as a file's name need not be text. What every start reads is in `sounds`;
# the bulk is apart, in `analyses`.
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
    message TEXT NOT NULL
);
CREATE TABLE sounds (
    id INTEGER PRIMARY KEY,
    duration REAL NOT NULL,
    recording INTEGER NOT NULL,
    lead REAL NOT NULL,
    rms REAL NOT NULL,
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
CREATE TABLE songs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE REFERENCES files ON UPDATE CASCADE,
    title TEXT NOT NULL,
    artist TEXT NOT NULL,
    album TEXT NOT NULL,
    sound INTEGER NOT NULL REFERENCES sounds,
    offline INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX songs_by_sound ON songs (sound);
CREATE TRIGGER sound_unused_after_delete AFTER DELETE ON songs BEGIN
    DELETE FROM sounds
    WHERE id = OLD.sound AND NOT EXISTS (SELECT 1 FROM songs WHERE sound = OLD.sound);
END;
CREATE TRIGGER sound_unused_after_update AFTER UPDATE OF sound ON songs BEGIN
    DELETE FROM sounds
    WHERE id = OLD.sound AND NOT EXISTS (SELECT 1 FROM songs WHERE sound = OLD.sound);
END;
"""
