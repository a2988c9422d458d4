import pytest

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.tags import Tags

MODELS = ["dom", "stm", "apm", "energy"]
CAROL = Tags(genre="Christmas")


def stock(shelf, *songs):
    for key, fields in enumerate(songs):
        shelf.add(key, key / 20, range(30), **fields)


def why(shelf, **options):
    return shelf.curator().why_empty(Recipe(**options), [shelf.songs[0]])


@pytest.mark.parametrize("model", MODELS)
def test_speech_jingles_and_sets_play_only_on_request(shelf, model):
    lengths = ({"duration": seconds} for seconds in (19, 1501, 20, 1500))
    stock(shelf, {}, {"speech": True}, *lengths)
    assert sorted(shelf.ids(0, model=model)) == [0, 4, 5]
    assert sorted(shelf.ids(1, model=model)) == [0, 1, 4, 5]
    assert len(shelf.ids(0, model=model, everything=True)) == 6
    assert sorted(shelf.ids(0, 4, model=model)) == [0, 4, 5]
    assert sorted(shelf.ids(0, to=5)) == [0, 4, 5]


def test_an_empty_list_names_the_limit_that_emptied_it(new_shelf):
    shelf = new_shelf("^genre:christmas")
    stock(shelf, {}, {"speech": True})
    assert "nothing else but speech" in why(shelf)
    shelf.add(2, tags=CAROL)
    assert shelf.ids(0) == [0] and "may_play" in why(shelf)
    assert "year:1800" in why(shelf, where="year:1800")
    assert sorted(shelf.ids(0, everything=True, where="^speech:true")) == [0, 2]


@pytest.mark.parametrize("rule", ["sounds:chill", "^sounds:metal"])
def test_a_standing_rule_about_sounds_holds_only_for_songs_that_are_described(new_shelf, rule):
    shelf = new_shelf(f"{rule} ^genre:christmas")
    stock(shelf, {}, {}, {"tags": CAROL})
    assert shelf.ids(0) == [0, 1]
    with pytest.raises(TunehoundError, match="model add"):
        shelf.ids(0, where=rule)
    stock(shelf, {}, {}, {"tags": CAROL}, {}, {"recording": 3}, {})
    shelf.describe(3, 0.1, metal=1)
    shelf.describe(5, 0.2, chill=1)
    assert sorted(shelf.ids(0)) == [0, 1, 5]


def test_a_tag_counts_for_every_copy_but_a_format_for_its_file(shelf):
    stock(shelf, {}, {"size": 9000}, {"recording": 1, "tags": Tags(genre="Noel", codec="mp3")})
    assert shelf.ids(0, where="^genre:noel") == [0]
    assert shelf.ids(0, where="genre:noel") == shelf.ids(0, where="^codec:mp3") == [0, 1]
    assert shelf.ids(0, where="codec:mp3") == [0, 2]


@pytest.mark.parametrize("model", MODELS)
def test_a_rule_can_stand_in_for_a_seed(shelf, model):
    stock(shelf, {}, {"tags": CAROL}, {}, {"tags": CAROL})
    assert sorted(shelf.ids(where="christmas", model=model)) == [1, 3]
    with pytest.raises(TunehoundError, match="no song passes the rule easter") as caught:
        shelf.ids(where="easter", model=model)
    assert caught.value.code == Code.NO_SUCH_SONG


@pytest.mark.parametrize("model", ["dom", "stm"])
def test_a_run_is_better_than_a_song_that_is_far_off(shelf, model):
    for key in range(40):
        shelf.add(key, key / 100 + 5 * (key >= 12), artist="Near" if key < 12 else str(key))
    assert max(shelf.ids(0, model=model, size=8)) < 12


def test_an_untagged_copy_of_speech_is_speech(shelf):
    stock(shelf, {}, {"speech": True}, {"recording": 1})
    assert shelf.ids(0) == [0]


def test_a_rule_that_finds_nothing_is_quoted_as_it_was_given(shelf):
    stock(shelf, {}, {})
    with pytest.raises(TunehoundError, match=r"no song passes the rule the other or else$"):
        shelf.ids(where="the other or else")
