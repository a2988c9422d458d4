"""Running every kernel once on made-up audio, so that no query waits for the compiler."""

import numpy as np

from tunehound.index.library.analyse import Analyser
from tunehound.index.library.versions import are_related
from tunehound.index.match import shortlist
from tunehound.index.match.index import Index
from tunehound.index.match.query import Query
from tunehound.index.match.segment import Segment
from tunehound.index.match.timeline import lay_out
from tunehound.index.playlists.curator import Curator
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import RecordingId, Song, SongId, SoundId


def warm_up() -> None:
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (40 * ANALYSIS.rate, 1)).astype(np.float32)
    analyser = Analyser(ANALYSIS.rate, channels=1)
    analyser.feed(noise)
    sound = analyser.finish()
    songs = {
        SongId(n): Song(SongId(n), "", "", "", "", 40, 0, 0, SoundId(n), RecordingId(n), 0, False)
        for n in (1, 2)
    }

    song = songs[SongId(1)]
    are_related(sound.atoms, sound.atoms)

    timeline = lay_out({1: sound.atoms})
    index = Index([Segment(timeline, shortlist.build(timeline))], {1: [song]})
    query = Query(live=False)
    query.feed(noise[: 2 * ANALYSIS.rate, 0], index)
    query.marked_atoms()
    Query(live=False).feed(noise[ANALYSIS.rate :: -1, 0], index, last=True)

    profile = sound.profile
    summaries = 2 * profile.descriptor, 2 * profile.amplitudes, 2 * [profile.rms]
    curator = Curator().updated(songs, lambda _: summaries)
    for recipe in (Recipe("stm"), Recipe("apm"), Recipe("apm", gapless=True)):
        curator.playlist(recipe, [song])
