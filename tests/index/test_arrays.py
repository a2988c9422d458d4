import runpy

import numba
import pytest

SOURCE = "from tunehound.index.arrays import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a kernel afresh, as a new process would."""
    (tmp_path / "twice.py").write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return lambda: runpy.run_path(str(tmp_path / "twice.py"), run_name="__main__")["twice"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("content", [b"", bytes(500)], ids=["emptied", "zeroed"])
def test_a_damaged_cache_is_compiled_again_and_mended(load, tmp_path, suffix, content):
    assert load()(2) == 4
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(content)
    assert load()(3) == 6
    assert (mended := load())(4) == 8 and mended.stats.cache_hits


def test_with_no_folder_for_a_cache_it_still_runs(load, tmp_path, monkeypatch):
    (blocked := tmp_path / "__pycache__").touch()
    monkeypatch.setenv("HOME", str(blocked))
    assert load()(2) == 4 and not list(tmp_path.rglob("*.nbi"))
