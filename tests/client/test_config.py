from pathlib import Path

import pytest

from tunehound.client.config import load_config
from tunehound.index.errors import TunehoundError

TEXT = '# Ours\nstore = "kept"\nfolders = ["~/Musique é", "/srv/music"]\nworkers = 3\n'


def loaded(tmp_path, content, **flags):
    (tmp_path / "config.toml").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return load_config(tmp_path / "config.toml", **flags)


@pytest.mark.parametrize(
    "text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("3", '"3"')]
)
def test_a_file_as_people_save_it(tmp_path, text):
    config = loaded(tmp_path, text)
    assert config.store == tmp_path / "kept" and config.workers == 3
    assert config.folders == (Path.home() / "Musique é", Path("/srv/music"))


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TUNEHOUND_WORKERS", "5")
    monkeypatch.setenv("TUNEHOUND_EXCLUDE", "*.wav:Podcasts")
    assert loaded(tmp_path, TEXT, workers=None).workers == 5
    assert loaded(tmp_path, TEXT, workers=7).workers == 7
    assert loaded(tmp_path, TEXT).exclude == ("*.wav", "Podcasts")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('foldres = ["a"]', "`foldres`; did you mean `folders`"),
        ("workers = 0", "workers"),
        ("store = 4", "store"),
        ("store = /srv", "line 1"),
        ('endpoint = "localhost"', "ipc:///path"),
        ('endpoint = "ipc://@open"', "ipc:///path"),
        ('remote = "ipc:///a"', "tcp://"),
        (TEXT.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(TunehoundError, match=cause):
        loaded(tmp_path, content)
