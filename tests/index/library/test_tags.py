import base64
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutagen import id3
from mutagen.apev2 import APEv2
from mutagen.flac import FLAC, Picture
from mutagen.mp4 import MP4
from mutagen.oggvorbis import OggVorbis

from music import clip, ffmpeg, write
from rig import code_of
from tunehound.index.errors import Code
from tunehound.index.library.covers import read_cover
from tunehound.index.library.tags import read_tags
from tunehound.index.tags import Cover, Tags, is_placeholder

CODECS = {
    **{"mp3": "mp3", "flac": "flac", "ogg": "vorbis", "opus": "opus", "m4a": "aac", "wma": "wmav2"},
    **{"webm": "opus", "wv": "wavpack", "wav": "pcm", "caf": "pcm"},
}
FRONT, BACK = b"\x89PNG front", b"\xff\xd8\xff back"


@pytest.fixture
def encode(tmp_path):
    source = write(tmp_path / "source.wav", clip(seconds=2))

    def encode(suffix, *options, **tags):
        metadata = [word for item in tags.items() for word in ("-metadata", "=".join(item))]
        ffmpeg("-i", source, *options, *metadata, tmp_path / f"a.{suffix}")
        return tmp_path / f"a.{suffix}"

    return encode


@pytest.mark.parametrize("suffix", CODECS)
def test_every_format_whatever_its_name(encode, tmp_path, suffix):
    path = encode(suffix, title="Été", artist="歌", album="LP", track="4/9", date="1999-05-01")
    tags = read_tags(str(path.rename(tmp_path / "wrong.mp3")))
    assert (tags.title, tags.artist, tags.album) == ("Été", "歌", "LP")
    assert (tags.track, tags.year, tags.codec) == (4, 1999, CODECS[suffix])
    assert 20_000 < tags.bit_rate < 800_000


def test_every_field_in_id3_vorbis_comments_and_mp4(encode):
    want = Tags(
        "T", ("A", "B"), "L", "V", 4, 2, "Rock", 1999, "C", "Label", "CAT 1", "GBAAA9900001"
    )
    frames = id3.ID3()
    texts = {"TIT2": "T", "TPE1": ["A", "B"], "TALB": "L", "TPE2": "V", "TRCK": "04/12"}
    texts |= {"TPOS": "2/2", "TCON": "(17)", "TDRC": "1999", "TCOM": "C", "TPUB": "Label"}
    for name, text in {**texts, "TSRC": want.isrc}.items():
        frames.add(id3.Frames[name](encoding=3, text=text))
    frames.add(id3.TXXX(encoding=3, desc="CATALOGNUMBER", text="CAT 1"))
    frames.save(mp3 := encode("mp3"))
    flac, mp4 = FLAC(encode("flac")), MP4(encode("m4a"))
    own = {"LABEL": "Label", "CATALOGNUMBER": "CAT 1", "ISRC": want.isrc}
    flac.update(title="T", artist=["A", "B"], album="L", albumartist="V", tracknumber="4", **own)
    flac.update(discnumber="2", genre="Rock", date="1999", composer="C")
    mp4.update({"©nam": "T", "©ART": ["A", "B"], "©alb": "L", "aART": "V", "trkn": [(4, 12)]})
    mp4.update({"disk": [(2, 2)], "©gen": "Rock", "©day": "1999", "©wrt": "C"})
    mp4.update({f"----:com.apple.iTunes:{name}": text.encode() for name, text in own.items()})
    flac.save()
    mp4.save()
    for path in (mp3, flac.filename, mp4.filename):
        tags = read_tags(str(path))
        assert [getattr(tags, name) for name in Tags.__struct_fields__[:12]] == [
            getattr(want, name) for name in Tags.__struct_fields__[:12]
        ]
        assert tags.artist == "A; B"


@pytest.mark.parametrize("others", [(), ("gain",), ("ape",), ("ape", "no id3v1")])
def test_old_tags_at_the_end_of_an_mp3(encode, others):
    path = encode("mp3", "-id3v2_version", 0)
    if "gain" in others:
        frames = id3.ID3()
        frames.add(id3.TXXX(encoding=3, desc="replaygain_track_gain", text="-6 dB"))
        frames.save(path)
    if "ape" in others:
        ape = APEv2()
        ape.update(Title="Jóga, in full", Artist="Björk")
        ape.save(path)
    if "no id3v1" not in others:
        fields = (text.encode("latin-1").ljust(30, b"\0") for text in ("Jóga", "Björk", ""))
        path.write_bytes(path.read_bytes() + b"TAG" + b"".join(fields) + bytes(34) + b"\xff")
    tags = read_tags(str(path))
    assert (tags.title, tags.artist) == ("Jóga, in full" if "ape" in others else "Jóga", "Björk")


@pytest.mark.parametrize(
    ("encoding", "title", "artist"),
    [("utf-8", "Jóga", "Björk"), ("cp1252", "Jóga", "Björk"), ("cp1251", "Группа крови", "Кино")],
)
def test_a_wav_files_info_list_in_any_code_page(encode, encoding, title, artist):
    written = [os.fsdecode(text.encode(encoding)) for text in (title, artist)]
    tags = read_tags(str(encode("wav", title=written[0], artist=written[1])))
    assert (tags.title, tags.artist) == (title, artist)


def test_bytes_that_are_not_utf_8_never_stay_in_a_tag(encode):
    assert read_tags(str(encode("caf", "-c", "alac", title="caf\udce9"))).title == "caf\ufffd"


def test_placeholders_are_worth_nothing():
    empty = ["", "04", "Track 04", "AudioTrack 4", "Unknown Artist – Track 04", "<unknown>"]
    assert all(map(is_placeholder, [*empty, "Unknown Album (3/4/2005 9:12:01 PM)", "Piste 3"]))
    assert not any(map(is_placeholder, ["1999", "Unknown Pleasures", "Tracks", "歌", "!!!", "AM"]))
    assert Tags("Track 04", ("Unknown Artist",), track=4, genre="Other").worth == 0
    assert Tags("Reef", ("Tide",), year=1999).worth > Tags("Reef").worth > 0


def test_damage_gives_fewer_tags_and_only_a_failed_read_an_error(encode, tmp_path):
    whole = [encode(suffix, title="Reef").read_bytes() for suffix in ("mp3", "flac", "ogg", "m4a")]

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.sampled_from(whole), st.integers(0, 200), st.binary(max_size=8), st.booleans())
    def check(content, place, junk, cut):
        rest = b"" if cut else content[place + len(junk) :]
        (path := tmp_path / "damaged").write_bytes(content[:place] + junk + rest)
        assert len(read_tags(str(path)).title) <= 500
        assert read_cover(str(path)) is None

    check()
    assert code_of(read_tags, str(tmp_path / "none")) == Code.NOT_FOUND


def picture(kind, data):
    made = Picture()
    made.type, made.data, made.mime = kind, data, "image/png"
    return made


def test_the_front_cover_in_each_format(encode):
    frames, ape = id3.ID3(), APEv2()
    flac, ogg, mp4 = FLAC(encode("flac")), OggVorbis(encode("ogg")), MP4(encode("m4a"))
    pictures = [picture(4, BACK), picture(3, FRONT)]
    for each in pictures:
        frames.add(id3.APIC(type=each.type, desc=str(each.type), data=each.data))
        flac.add_picture(each)
    ogg["metadata_block_picture"] = [base64.b64encode(each.write()).decode() for each in pictures]
    mp4["covr"], ape["Cover Art (Front)"] = [FRONT], b"front.png\0" + FRONT
    frames.save(mp3 := encode("mp3"))
    ape.save(wv := encode("wv"))
    for file in (flac, ogg, mp4):
        file.save()
    for path in (mp3, wv, flac.filename, ogg.filename, mp4.filename):
        assert read_cover(str(path)) == Cover("image/png", FRONT)


def test_a_cover_beside_the_file_must_be_named_as_one_and_be_a_picture(encode, tmp_path):
    path = str(encode("flac"))
    (tmp_path / "holiday.jpg").write_bytes(BACK)
    (tmp_path / "cover.png").write_text("<svg/>")
    assert read_cover(path) is None
    (tmp_path / "Folder.JPG").write_bytes(FRONT)
    assert read_cover(path) == Cover("image/png", FRONT)


@pytest.mark.parametrize(
    ("name", "is_cover"),
    [
        *((name, True) for name in ("00-bjork-post-front", "Front Cover", "CD1_FrontCover")),
        *((name, False) for name in ("beachfront", "passport front", "Post", ".front")),
    ],
)
def test_a_front_is_a_cover_only_if_its_other_words_name_the_music(tmp_path, name, is_cover):
    path = write(tmp_path / "Björk - Post (1995)" / "01.flac", clip(seconds=1))
    path.with_name(f"{name}.png").write_bytes(FRONT)
    assert bool(read_cover(str(path))) == is_cover
