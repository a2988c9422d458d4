import re
import runpy
from itertools import count
from pathlib import Path
from typing import get_args

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from music import RATE, clip, write
from plain import Plain
from rig import answer, until
from tunehound.daemon.protocol import limits, replies, requests, wire
from tunehound.index.errors import Code

DOCS = Path(__file__).parents[2] / "docs"
KINDS = {kind.__struct_config__.tag: kind for kind in get_args(requests.Request)}
FIELDS = sorted(
    {
        f
        for kind in (*KINDS.values(), requests.Pick, requests.Recipe)
        for f in kind.__struct_fields__
    }
)

scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.sampled_from([0, 1, 2, 8000, "dom", "apm", "ncd", "s16", "Alder", "/none/such", b"/\xff"])
    | st.floats()
    | st.text("ab \0é", max_size=4)
    | st.just(msgpack.ExtType(5, b"x"))
)
values = st.recursive(
    scalars,
    lambda v: st.lists(v, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), v, max_size=3),
    max_leaves=8,
)
fields = st.dictionaries(
    st.sampled_from([f for f in FIELDS if f not in ("id", "data")]), values, max_size=4
)


def pcm(samples):
    return np.asarray(samples, "<f4").tobytes()


@settings(max_examples=300)
@given(
    st.binary(max_size=60)
    | st.builds(
        lambda k, f: msgpack.packb({"v": 1, "id": 1, "type": k, **f}),
        st.sampled_from(sorted(KINDS)),
        fields,
    )
)
def test_any_frame_gives_a_request_or_one_kind_of_error(frame):
    try:
        request_id, message = wire.unpack([frame], requests.Request)
    except wire.BadMessage as error:
        assert error.code in (Code.BAD_MESSAGE, Code.BAD_VERSION)
    else:
        assert wire.unpack(wire.pack(request_id, message), requests.Request) == (
            request_id,
            message,
        )


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([b""], "bad_message"),
        ([b"\x91" * 1000 + b"\x00"], "bad_message"),
        ([b"\x91" * 100_000], "bad_message"),
        ([msgpack.packb({"v": 2, "id": 1, "type": "status"})], "bad_version"),
        ([msgpack.packb({"v": 1, "id": True, "type": "status"})], "bad_message"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "dance"})], "bad_message"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "status"}), b"", b""], "bad_message"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "identify", "rate": 10})], "bad_message"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "add", "paths": ["music"]})], "bad_message"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "audio", "position": 0})], "out_of_order"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "cancel"})], "out_of_order"),
        ([msgpack.packb({"v": 1, "id": 1, "type": "status"}), bytes(2**20 + 1)], "too_large"),
        ([bytes(2**22)], "too_large"),
    ],
    ids=count(),
)
def test_bad_messages_get_typed_errors_and_the_daemon_lives(shared, frames, code):
    with Plain(shared.endpoint) as plain:
        plain.socket.send_multipart(frames)
        assert plain.next()["code"] == code
        plain.send("status", 2, unheard_of=1)
        assert plain.next("status")["songs"] == 10


@pytest.mark.parametrize(
    ("data", "position", "code"),
    [
        (pcm([np.nan]), 100, "bad_audio"),
        (pcm([-np.inf]), 100, "bad_audio"),
        (pcm([1e30]), 100, "bad_audio"),
        (b"abc", 100, "bad_audio"),
        (b"", 99, "out_of_order"),
        (b"", 2**40, "too_large"),
    ],
)
def test_bad_audio_ends_its_query(shared, data, position, code):
    with Plain(shared.endpoint) as plain:
        plain.send("identify", rate=RATE)
        plain.send("audio", data=pcm(clip()[:100]), position=0)
        plain.send("audio", data=data, position=position)
        assert plain.next()["code"] == code


steps = st.one_of(
    st.tuples(
        st.just("identify"),
        st.fixed_dictionaries(
            {
                "rate": st.sampled_from([4000, RATE]),
                "follow": st.booleans(),
                "explain": st.booleans(),
                "channels": st.integers(1, 2),
            }
        ),
    ),
    st.tuples(
        st.just("audio"),
        st.fixed_dictionaries(
            {
                "position": st.sampled_from([0, 0, 2 * RATE, 4 * RATE]),
                "last": st.booleans(),
                "data": st.sampled_from(
                    [pcm(clip(seconds=2)), bytes(8 * RATE), pcm([2e9, -2e9] * RATE)]
                )
                | st.binary(max_size=16),
            }
        ),
    ),
    st.tuples(st.sampled_from(sorted(KINDS.keys() - {"add", "remove", "delete_history"})), fields),
)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 2), steps), max_size=8))
def test_any_order_of_messages_is_answered_without_an_internal_error(shared, script):
    with Plain(shared.endpoint) as plain:
        for request_id, (kind, given_fields) in script:
            plain.send(kind, request_id, **given_fields)
        plain.send("find", 9, song={"id": 1})
        while (reply := plain.next())["id"] != 9:
            assert reply.get("code") != "internal"
        assert reply["type"] == "done"
    assert "Traceback" not in shared.log.read_text()


def test_replies_come_in_order(shared):
    kinds = [type(reply).__name__ for reply in shared.client.identify(np.split(clip(), 40), RATE)]
    assert re.fullmatch("(Progress){4,}Match(Playlist){3}", "".join(kinds))


def test_lost_audio_keeps_its_time(shared):
    with Plain(shared.endpoint) as plain:
        plain.send("identify", rate=RATE, format="s16")
        for start, seconds in [(0, 0.3), (3, 7)]:
            data = (clip(0, 30 + start, seconds) * 32767).astype("<i2").tobytes()
            plain.send("audio", data=data, position=start * RATE)
        assert plain.next("match")["offset"] == pytest.approx(30, abs=0.1)


@pytest.mark.parametrize("size", [37, 1000, 16_001, 160_000])
def test_chunks_of_any_size_give_one_answer(shared, size):
    def asked(size):
        chunks = (clip()[start : start + size] for start in range(0, 10 * RATE, size))
        return answer(shared.client.identify(chunks, RATE, playlists=()))

    assert {asked(size) for _ in range(10)} == {asked(4000)}


def test_cancelling(shared):
    with Plain(shared.endpoint) as plain:
        plain.send("identify", rate=RATE)
        plain.send("cancel")
        assert plain.next()["code"] == "cancelled"


def test_a_client_that_ignores_flow_control_is_told(shared):
    with Plain(shared.endpoint) as plain:
        plain.send("identify", rate=4000, follow=True)
        noise = pcm(np.random.default_rng(0).normal(0, 0.1, 2**18))
        for number in range(12):
            plain.send("audio", data=noise, position=number * 2**18)
        assert plain.next()["code"] == "too_large"


def test_overload_gets_busy_and_vanished_clients_give_their_places_back(daemon):
    clients = [
        Plain(daemon.endpoint) for _ in range(limits.REQUESTS // limits.REQUESTS_PER_CLIENT + 1)
    ]
    for plain in clients:
        for request_id in range(limits.REQUESTS_PER_CLIENT + 1):
            plain.send("identify", request_id, rate=RATE)
        assert plain.next()["code"] == "busy"
    for plain in clients:
        plain.socket.close()
    until(lambda: daemon.run("status", "--json").json()[0].get("queries", {}).get("open") == 0)


def test_a_client_that_never_reads_holds_up_nobody(shared):
    with Plain(shared.endpoint, rcvhwm=1) as deaf:
        for request_id in range(600):
            deaf.send("read", request_id, song=1)
        assert answer(shared.client.identify([clip()], RATE)).song.title == "Alder"


def test_the_client_in_the_docs(shared, tmp_path, monkeypatch, capsys):
    """It is written from docs/protocol.md alone."""
    [program] = re.findall(
        r"```python\n(import [^`]*zmq\.DEALER[^`]*)```", (DOCS / "jukebox.md").read_text()
    )
    (tmp_path / "client.py").write_text(program)
    monkeypatch.setattr("sys.argv", ["", shared.endpoint, str(write(tmp_path / "q.wav", clip()))])
    runpy.run_path(tmp_path / "client.py")
    printed = capsys.readouterr().out
    assert printed.startswith("Alder at 30") and re.findall("^(dom|stm|apm)", printed, re.M) == [
        "dom",
        "stm",
        "apm",
    ]


def test_the_docs_name_every_message_field_and_code():
    text = (DOCS / "protocol.md").read_text()
    kinds = [*KINDS.values(), *get_args(replies.Reply)]
    structs = [*kinds, requests.Pick, requests.Recipe, replies.ScoredSong]
    names = {*Code, *(kind.__struct_config__.tag for kind in kinds)}
    names |= {name for struct in structs for name in struct.__struct_fields__}
    assert [name for name in sorted(names) if f"`{name}`" not in text] == []
