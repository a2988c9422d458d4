"""The DJ's choices, with a real daemon and no player."""

import random

from msgspec.structs import replace

from music import TITLES
from tunehound.client import Recipe
from tunehound.client.jukebox.taste import Taste


def evening(client, night, length, **options):
    taste = Taste(client, Recipe("stm", **options), random.Random(night))
    played = [client.find("Alder")]
    taste.chosen = played[0]
    for _ in range(length):
        taste.note_queued(played[-1])
        played.append(next(taste.offers(played[-1])))
    return tuple(song.title for song in played)


def test_nights_differ_and_nothing_repeats_while_there_are_others(shared):
    nights = {evening(shared.client, night, 9) for night in range(4)}
    assert len(nights) > 1 and all(sorted(night) == [*TITLES] for night in nights)


def test_a_narrow_rule_repeats_its_songs_in_turn(shared):
    played = evening(shared.client, 0, 6, where="oak , pine")
    assert set(played[1:3]) == {"Oak", "Pine"} and played[1:] == 3 * played[1:3]


def test_a_rule_that_leaves_nothing_is_named(shared):
    taste = Taste(shared.client, Recipe(where="year:1800"))
    assert not list(taste.offers(shared.client.find("Oak"))) and "year:1800" in taste.trouble


def test_an_announcement_or_a_jingle_is_no_new_choice(shared):
    taste, oak = Taste(shared.client, Recipe()), shared.client.find("Oak")
    assert taste.note_chosen(oak)
    for interlude in (replace(oak, speech=True), replace(oak, duration=8)):
        assert not taste.note_chosen(interlude) and taste.chosen == oak


def test_a_skip_is_forgiven_when_the_person_chooses_that_song(shared):
    def scores(*skipped):
        taste = Taste(shared.client, Recipe())
        for song in skipped:
            taste.note_skipped(song)
        taste.note_chosen(oak)
        return {song.id: song.score for song in taste.offers(oak)}

    oak = shared.client.find("Oak")
    assert scores(oak) == scores() != scores(shared.client.find("Pine"))
