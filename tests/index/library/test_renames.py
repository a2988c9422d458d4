from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

from music import sound
from tunehound.index.library import database
from tunehound.index.library.analyse import Tags
from tunehound.index.library.files import inspect, walk
from tunehound.index.library.library import Library
from tunehound.index.library.store import Store


def scan(library, folder):
    """Return how many files had to be decoded. Each holds only the number of its song."""
    roots, decoded = [str(folder)], 0
    found = dict(walk(roots, lambda _: False, lambda _: None))
    stale = library.stale(found, ())
    library.survey(roots, found, stale)
    for file in map(inspect, stale):
        if library.recognise(file, insist=False) is None:
            number = Path(file.path).read_text()
            library.add(file, Tags(number, "", ""), sound(int(number)))
            decoded += 1
    library.survey(roots, found, ())
    library.publish()
    return decoded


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
            library.remove([library.snapshot.songs[1]], [])
            for names in namings:
                aside = [path.rename(root / path.name) for path in paths]
                paths = [p.rename(root / "music" / n) for p, n in zip(aside, names, strict=False)]
                assert scan(library, root / "music") == 0
                songs = list(library.snapshot.songs.values())
                assert [(s.id, s.title, s.path, s.offline) for s in songs] == [
                    (n + 1, str(n), str(paths[n]), False) for n in (1, 2, 3)
                ]
                assert songs == store.songs()
