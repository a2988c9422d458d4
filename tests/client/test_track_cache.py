import os

from tunehound.client.cli import track_cache


def test_the_oldest_tracks_go_unless_a_saved_list_names_them(tmp_path, monkeypatch):
    monkeypatch.setattr(track_cache, "SPARE_BYTES", 25)
    (folder := tmp_path / "tracks").joinpath("lists").mkdir(parents=True)
    tracks = [folder / f"Été.{age:016x}.flac" for age in range(6)]
    for age, path in enumerate([*tracks, own := folder / "not ours.flac"]):
        path.write_bytes(bytes(10))
        os.utime(path, (0, 1000 - age))
    (saved := tmp_path / "saved.m3u").write_text(f"#EXTM3U\n{tracks[5]}\n")
    for _ in range(2):
        track_cache.remember(folder, saved)

    track_cache.prune(folder, [tracks[4]])
    assert [path.exists() for path in tracks] == [True, True, False, False, True, True]
    saved.unlink()
    track_cache.prune(folder, [])
    assert set(folder.glob("*.flac")) == {*tracks[:2], own}
