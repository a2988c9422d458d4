from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

import scanning
from scanning import reading_of
from tunehound.index.library import database
from tunehound.index.library.library import Library
from tunehound.index.library.store import Store


def scan(library, folder):
    """Return how many files had to be decoded. Each holds only the number of its song."""
    tally = scanning.scan(library, folder, read=lambda o: reading_of(int(Path(o.path).read_text())))
    return len(tally.decoded)


@given(st.lists(st.permutations("abcdef"), max_size=3))
def test_any_renaming_keeps_ids_and_removals(namings):
    with TemporaryDirectory() as scratch, database.claim(root := Path(scratch)):
        (root / "music").mkdir()
        paths = [root / "music" / name for name in "abcd"]
        for number, path in enumerate(paths):
            path.write_text(str(number))
        with closing(Store(root, write=True)) as store:
            library = Library(store)
            assert scan(library, root / "music") == 4
            ids = scanning.ids(library)
            library.remove([library.snapshot.songs[ids["0"]]], [])
            for names in namings:
                aside = [path.rename(root / path.name) for path in paths]
                paths = [p.rename(root / "music" / n) for p, n in zip(aside, names, strict=False)]
                assert scan(library, root / "music") == 0
                songs = list(library.snapshot.songs.values())
                assert sorted((s.title, s.id, s.path, s.offline) for s in songs) == [
                    (str(n), ids[str(n)], str(paths[n]), False) for n in (1, 2, 3)
                ]
                assert songs == store.songs()
