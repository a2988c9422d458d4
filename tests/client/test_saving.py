import pytest

from music import clip, ffmpeg, write


@pytest.fixture
def q(tmp_path):
    return write(tmp_path / "q.wav", clip())


def test_no_command_replaces_a_song_its_sheet_or_a_store(shared, q, tmp_path):
    ffmpeg("-i", q, "-f", "mp3", tmp_path / "nameless")
    (tmp_path / "link.png").symlink_to(q)
    (tmp_path / "hard.m3u").hardlink_to(q)
    (tmp_path / "a.cue").write_text("TRACK 01 AUDIO")
    assert shared.run("backup", tmp_path / "store").status == 0
    targets = [path for path in tmp_path.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in targets]
    for target in [*targets, tmp_path / "store/library.sqlite-wal"]:
        ran = shared.run("playlist", "oak", "--output", target)
        assert ran.status == 2 and "another name" in ran.errors
    for command in (["identify", q, "--plot"], ["get", "oak", "-o"], ["keys", "k", "-o"]):
        assert shared.run(*command, tmp_path / "link.png").status == 2
    assert shared.run("get", "oak", "-o", tmp_path / "store/library.sqlite-wal").status == 2
    assert [path.read_bytes() for path in targets] == before


def test_a_playlist_replaces_an_older_one(shared, tmp_path):
    for form, seed in [("m3u", "Oak"), ("paths", "Elm"), ("table", "Fir"), ("m3u", "Pine")]:
        ran = shared.run("playlist", seed, "--size", 1, "--format", form, "-o", tmp_path / "list")
        assert ran.status == 0 and seed in (tmp_path / "list").read_text()
    assert shared.run("playlist", "oak", "-o", "/dev/stdout").text.startswith("#EXTM3U")
