from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.rules import columns
from tunehound.index.rules.fields import FIELDS
from tunehound.index.rules.syntax import parse_rule
from tunehound.index.song import Song
from tunehound.index.tags import Tags


def song(key, path, title, artist, seconds, rms, tags, **fields):
    made = Song(key, path, title, artist, "", seconds, 1, 0, key, key, 0, False, rms, tags=tags)
    return replace(made, **fields)


SONGS = [
    song(1, "/m/jazz/a.flac", "So What", "Miles Davis", 562, 0.1, Tags(genre="Jazz", year=1959)),
    song(2, "/m/jazzy/b.mp3", "Jóga", "Björk", 305, 0.2, Tags(genre="Pop; Acid Jazz", year=1997)),
    song(3, "/m/x/\udce9.mp3", "Don't Stop", "", 180.4, 0.4, Tags(), sounds=("hard rock", "80s")),
    song(4, "/m/x/d.mp3", "One, Two", "AC/DC", 30, 0.1, Tags(codec="mp3"), speech=True),
]


def found(text):
    passing = columns.Columns(SONGS).passing(parse_rule(text))
    return "".join(str(song.id) for song, passes in zip(SONGS, passing, strict=True) if passes)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("", "1234"),
        ("genre:jazz", "12"),
        ("Genre:JAZZ year:1990..1999", "2"),
        ("^genre:jazz", "34"),
        ("-jazz", "34"),
        ("genre:=Jazz", "1"),
        ("genre:=Pop", "2"),
        ("genre:=~'acid jazz'", "2"),
        ("genre::^$", "34"),
        (r"title::^\w+\sW", "1"),
        (":^One", "4"),
        ("bjork joga", "2"),
        ('artist:"miles davis"', "1"),
        ("artist:“miles davis”", "1"),
        ("don't", "3"),
        ("title:don\u2019t", "3"),
        ("ac/dc", "4"),
        ("^artist:simon and garfunkel", ""),
        ("title::(year:|Two)", "4"),
        ("'title:one, two'", "4"),
        ("year:..1960", "1"),
        ("year:1960..", "2"),
        ("year:0", "34"),
        ("year:1959 , id:3, format:mp3", "134"),
        ("length:3:00..5:05", "23"),
        ("length:..180", "34"),
        ("energy:soft", "14"),
        ("energy:mild..", "23"),
        ("path:/m/jazz", "1"),
        ("/m/jazz/", "1"),
        ("path:/m/x/d.mp3", "4"),
        ("folder:jazz", "12"),
        ("path::mp3$", "234"),
        ("speech:true", "4"),
        ("sounds:rock", "3"),
        ("sounds:'rock jazz'", ""),
        ("sounds:rock,jazz", "3"),
        ("genre:pop,folk", "2"),
        ("^genre:pop,jazz", "34"),
        ("^genre:=Folk,Jazz", "234"),
        ("^genre:=Folk,=Jazz", "234"),
        ('^genre:"acid jazz","hip hop"', "134"),
        ("year:1959,1990..", "12"),
        ("bjork,davis , id:4", "124"),
        ("genre:pop, davis", "12"),
        ("^genre:jazz, year:1959", "134"),
        ('title:"one,"', "4"),
        ('title:"so,one" , title:"a|b"', ""),
        ("title::^.{3,4}$", "2"),
        ('title:"so*" , title::zz*top', ""),
    ],
)
def test_what_a_rule_finds(text, ids):
    assert found(text) == ids


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("genr:jazz", "did you mean genre"),
        ("genre: jazz", "value is missing"),
        ("year:199x", "such as 1990..1999"),
        ("year:1999..1990", "backwards"),
        ("length:3:75", "such as 2:30"),
        ("energy:loud", "soft, mild, hard"),
        ('artist:"miles', "not closed"),
        ("title::(", "regular expression"),
        ("jazz ,", "each side"),
        ("jazz OR funk", "a comma"),
        ("^genre:christmas,today:12", "a comma and a space"),
        ("jazz ,funk", "a comma and a space"),
        ("genre:jazz or genre:funk", "a comma and a space"),
        ("genre:jazz && ^year:1959", "a space for"),
        ("not genre:christmas", "for `not`"),
        ("!genre:christmas", "for `not`"),
        ("(genre:jazz , genre:funk) year:1959", "no brackets"),
        ("^genre:christmas, holiday", "no space after the comma"),
        ("^genre:christmas|holiday", "a comma between values"),
        ("^path:*/carols/*", "leave out the"),
        ("^genre=christmas", "takes a colon"),
        ("genre != christmas", "takes a colon"),
        ("jazz year>1990", "takes a colon"),
        ("genre:a,,b", "value is missing"),
        ("genre:" + "a," * 64 + "a", "64 terms"),
        ("today:13", "December"),
        ("sounds:jaz", "did you mean jazz"),
        ("a " * 65, "64 terms"),
    ],
)
def test_a_bad_rule_names_its_fault(text, fault):
    with pytest.raises(TunehoundError, match=fault) as caught:
        parse_rule(text)
    assert caught.value.code == Code.BAD_USAGE


@pytest.mark.parametrize(
    ("days", "passing"),
    [("12", "0110"), ("12-24", "0010"), ("11-27..01-06", "1111"), ("12-02..1", "0011")],
)
def test_a_rule_follows_the_date(monkeypatch, days, passing):
    dates = iter([date(2030, 11, 30), date(2030, 12, 1), date(2030, 12, 24), date(2031, 1, 6)])
    monkeypatch.setattr(columns, "date", type("Date", (), {"today": lambda: next(dates)}))
    table, rule = columns.Columns(SONGS), parse_rule(f"today:{days}")
    assert "".join(str(int(table.passing(rule).all())) for _ in range(4)) == passing


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    songs = [replace(SONGS[0], title="a" * 400 + "!")]
    assert not columns.Columns(songs).passing(parse_rule("title::(a+)+$")).any()


@given(st.sampled_from(list(FIELDS)), st.text("ajz19,:.=~/^$(-\0\udce9é²", max_size=6))
def test_any_term_is_refused_or_splits_the_library(name, pattern):
    with suppress(TunehoundError):
        assert sorted(found(f"{name}:{pattern}") + found(f"^{name}:{pattern}")) == [*"1234"]
