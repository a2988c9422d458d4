import asyncio
from types import SimpleNamespace

import pytest

from music import clip, write
from scanning import opened, scan
from tunehound.daemon.upkeep.describer import Describer
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.library import Library


def test_removing_the_model_fails_those_who_wait_for_it_and_warns_of_rules(tmp_path, caplog):
    async def start():
        return SimpleNamespace(slots=1)

    async def remove_meanwhile(*_):
        await describer.remove()
        return TunehoundError(Code.WORKER, "no matter")

    with opened(tmp_path / "store") as library:
        scan(library, write(tmp_path / "a.flac", clip()))
        library.store.embeddings.add_model(b"weights")
        writer = Writer(Library(library.store, may_play=["^sounds:metal"]), lambda _: None)
        describer = Describer(writer, SimpleNamespace(start=start, run=remove_meanwhile))
        with pytest.raises(TunehoundError, match="was removed before") as caught:
            asyncio.run(describer.finish())
    assert caught.value.code == Code.NO_MODEL and "may_play bars no song" in caplog.text
