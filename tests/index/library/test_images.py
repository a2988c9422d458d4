"""Albums in one file, as the library takes them."""

import numpy as np
import pytest
import soxr
from mutagen.flac import FLAC

from music import RATE, at_analysis_rate, clip, write
from scanning import changes, failures, ids, opened, scan
from tunehound.index.errors import Code
from tunehound.index.match.query import Query
from tunehound.index.ncd.measure import _excerpt


def sheet(*tracks, file="album.wav"):
    lines = ['PERFORMER "Band"', 'TITLE "Trees"', "REM DATE 1999", f'FILE "{file}" WAVE']
    for number, (title, start) in enumerate(tracks or [("A", 0), ("B", 12), ("C", 24)], 1):
        lines += [f"TRACK {number} AUDIO", f'TITLE "{title}"', f"INDEX 01 00:{start}:00"]
    return "\r\n".join(lines)


@pytest.fixture
def folder(tmp_path):
    samples = np.concatenate([clip(n, 0, 12) for n in range(3)])
    folder = write(tmp_path / "music" / "album.flac", samples, genre="Folk").parent
    (folder / "album.cue").write_text(sheet())
    return folder


@pytest.fixture
def library(tmp_path):
    with opened(tmp_path / "store") as library:
        yield library


@pytest.mark.parametrize("name", ["", "album.cue", "album.flac"])
def test_each_track_is_a_song_from_one_decoding(library, folder, name):
    tally = scan(library, folder / name)
    assert tally.decoded == ["album.flac"] and not tally.failures
    songs = list(library.snapshot.songs.values())
    assert [(s.title, s.position, s.start, s.end, s.duration) for s in songs] == [
        (title, n + 1, 12 * n, 12 * n + 12, 12) for n, title in enumerate("ABC")
    ]
    assert {(s.artist, s.album, s.tags.year, s.tags.genre, s.sheet) for s in songs} == {
        ("Band", "Trees", 1999, "Folk", str(folder / "album.cue"))
    }
    query = at_analysis_rate(clip(1, 3, 8))
    [verdict] = Query(live=False).feed(query, library.snapshot.index, last=True)
    assert library.snapshot.name(verdict.recording).title == "B"
    assert verdict.offset == pytest.approx(3, abs=0.1)
    assert library.snapshot.at(f"{folder}/album.cue/track0002") == [songs[1]]
    assert library.snapshot.at(f"{folder}/album.flac") == songs
    assert not scan(library, folder).changes


def test_an_edited_sheet_is_noticed_and_tracks_keep_their_ids(library, folder):
    def edited(*tracks):
        (folder / "album.cue").write_text(sheet(*tracks))
        return scan(library, folder / "album.cue", asked=False)

    scan(library, folder)
    retitled = edited(("A", 0), ("Bee", 12), ("C", 24))
    assert changes(retitled) == [("updated", "Bee")] and not retitled.decoded
    assert edited(("A", 0), ("B", 13), ("C", 24), ("D", 32)).decoded
    assert ids(library) == {"A": 1, "B": 2, "C": 3, "D": 4}
    (folder / "album.cue").unlink()
    scan(library, folder / "album.cue", asked=False)
    assert ids(library) == {"album": 5}


def test_a_moved_or_retagged_image_keeps_its_ids(library, folder):
    scan(library, folder)
    folder = folder.rename(folder.with_name("moved"))
    assert not scan(library, folder).decoded
    assert {song.sheet for song in library.snapshot.songs.values()} == {f"{folder}/album.cue"}
    tagged = FLAC(folder / "album.flac")
    tagged["genre"] = "Jazz"
    tagged.save()
    scan(library, folder)
    assert ids(library) == {"A": 1, "B": 2, "C": 3}
    assert library.snapshot.songs[2].tags.genre == "Jazz"


@pytest.mark.parametrize(
    ("text", "blamed"), [("nonsense", "album.cue"), (sheet(("A", 0), ("B", 50)), "album.flac")]
)
def test_an_unusable_sheet_is_reported_and_its_audio_indexed(library, folder, text, blamed):
    (folder / "album.cue").write_text(text)
    for _ in range(2):
        assert failures(scan(library, folder)) == {blamed: Code.NOT_AUDIO}
        assert [(s.duration, s.offline) for s in library.snapshot.songs.values()] == [(36, False)]
    (folder / "album.cue").write_text(sheet())
    assert not scan(library, folder).failures and not library.inventory.failures
    assert list(ids(library)) == ["A", "B", "C"]


def embed(folder, text):
    (folder / "album.cue").unlink(missing_ok=True)
    tagged = FLAC(folder / "album.flac")
    tagged["cuesheet"] = text
    tagged.save()


def put_beside(folder, text):
    (folder / "album.cue").write_text(text)


MISHAPS = {
    "emptied": "",
    "half saved": sheet()[:-8],
    "a track short": sheet(("A", 0), ("B", 12)),
    "past the end": sheet(("A", 0), ("B", 12), ("C", 42)),
    "a wrong time": sheet(("A", 0), ("B", 2), ("C", 4)),
}


@pytest.mark.parametrize("save", [put_beside, embed])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_tracks_come_back_as_they_were_when_their_sheet_is_mended(tmp_path, folder, save, mishap):
    save(folder, sheet())
    with opened(tmp_path / "store") as library:
        scan(library, folder)
        scan(library, write(folder.parent / "later.flac", clip(5)))
        library.remove([library.snapshot.songs[1]], [])
        save(folder, MISHAPS[mishap])
        scan(library, folder)
        assert library.snapshot.songs.keys() != {2, 3, 4}
    with opened(tmp_path / "store") as library:
        save(folder, sheet(("A", 0), ("B", 13), ("C", 24)))
        assert not scan(library, folder).failures
        assert [*ids(library).items()] == [("B", 2), ("C", 3), ("later", 4)]
        assert [song.id for song in library.snapshot.search("", after=2)] == [3, 4]


def test_tracks_come_back_after_their_image_was_unreadable_or_cut_short(library, folder):
    scan(library, folder)
    library.remove([library.snapshot.songs[2]], [])
    content = (image := folder / "album.flac").read_bytes()
    for length in (10, None, len(content) // 2, None):
        image.write_bytes(content[:length])
        scan(library, folder)
        assert length or ids(library) == {"A": 1, "C": 3}


def test_a_removed_image_stays_out_while_its_embedded_sheet_is_unusable(library, folder):
    embed(folder, sheet())
    scan(library, folder)
    library.remove(list(library.snapshot.songs.values()), [])
    for text in ("nonsense", sheet()):
        embed(folder, text)
        scan(library, folder)
        assert not ids(library)


def test_other_music_takes_no_id_from_retired_tracks(library, folder):
    scan(library, folder)
    put_beside(folder, "nonsense")
    scan(library, folder)
    write(folder / "album.flac", np.concatenate([clip(n, 0, 12) for n in (5, 6, 7)]))
    scan(library, folder)
    put_beside(folder, sheet())
    scan(library, folder)
    assert ids(library) == {"A": 6, "B": 7, "C": 8}


def test_an_embedded_sheet_yields_to_one_beside_and_two_of_those_count_once(library, folder):
    tagged = FLAC(folder / "album.flac")
    tagged["cuesheet"] = sheet(("X", 0), ("Y", 12), ("Z", 24))
    tagged.save()
    (folder / "album.flac.cue").write_text(sheet(file="album.flac"))
    scan(library, folder)
    assert ids(library) == {"A": 1, "B": 2, "C": 3}
    for path in folder.glob("*.cue"):
        path.unlink()
    scan(library, folder)
    assert ids(library) == {"X": 1, "Y": 2, "Z": 3} and not library.snapshot.songs[1].sheet


def test_an_image_may_come_after_its_sheet_and_lie_below_it(library, folder):
    (folder / "album.cue").write_text(sheet(file="CD1/album.flac"))
    aside = (folder / "album.flac").rename(folder.parent / "aside")
    assert failures(scan(library, folder)) == {"album.cue": Code.NOT_AUDIO}
    (folder / "CD1").mkdir()
    scan(library, aside.rename(folder / "CD1" / "album.flac"), asked=False)
    assert list(ids(library)) == ["A", "B", "C"] and not library.inventory.failures


def test_a_removed_track_stays_removed_until_its_file_is_added_by_name(library, folder):
    scan(library, folder)
    library.remove([library.snapshot.songs[2]], [])
    for start in (12, 13):
        (folder / "album.cue").write_text(sheet(("A", 0), ("Bee", start), ("C", 24)))
        scan(library, folder)
        assert ids(library) == {"A": 1, "C": 3}
    scan(library, folder / "album.flac")
    assert ids(library) == {"A": 1, "C": 3, "Bee": 4}


def test_silent_tracks_of_one_length_are_told_apart_by_their_places(library, folder):
    image = write(folder / "album.flac", np.pad(clip(0, 0, 12), (0, 18 * RATE)))
    tracks = ("A", 0), ("B", 12), ("C", 18), ("D", 24)
    embed(folder, sheet(*tracks))
    scan(library, folder)
    library.remove([library.snapshot.songs[2]], [])
    for text in (sheet(*tracks) + "\nREM GENRE Jazz", "nonsense", sheet(*tracks)):
        embed(folder, text)
        scan(library, folder)
        assert text == "nonsense" or ids(library) == {"A": 1, "C": 3, "D": 4}
    scan(library, image)
    assert ids(library) == {"A": 1, "C": 3, "D": 4, "B": 6}


def test_ncd_compresses_only_the_track(library, folder):
    scan(library, folder)
    excerpt = _excerpt(library.snapshot.songs[2])
    assert len(excerpt) == 12 * 44_100
    assert np.corrcoef(soxr.resample(excerpt, 44_100, RATE), clip(1, 0, 12))[0, 1] > 0.99
