import os
import pty
import subprocess
import sys

import numpy as np
import pytest
import soxr

from music import RATE, STRANGER, TITLES, clip, ffmpeg, song, write
from rig import TUNEHOUND, run, until
from tunehound.client.synth import play_in_room


@pytest.fixture
def q(tmp_path):
    return write(tmp_path / "q.wav", clip())


def a_at_30(ran, count=1):
    found = [(line["song"]["title"], line["offset"]) for line in ran.json("match")]
    return ran.status == 0 and found == count * [("Alder", pytest.approx(30, abs=0.1))]


def test_identify_prints_progress_the_match_and_three_playlists(shared, q):
    ran = shared.run("identify", "--json", "--size", 4, q)
    assert a_at_30(ran)
    assert [line.get("model", line["type"]) for line in ran.json()] == [
        "progress",
        "match",
        "dom",
        "stm",
        "apm",
    ]
    assert {line["source"] for line in ran.json()} == {str(q)}
    assert [[s["title"] for s in line["songs"]][:1] for line in ran.json("playlist")] == 3 * [
        ["Alder"]
    ]
    assert len(ran.json("playlist")[0]["songs"]) == 4
    text = shared.run("identify", q).text
    assert text.startswith("Band 0 – Alder (Album 0)\n  at 0:30;") and "STM" in text


def test_a_model_chooses_the_one_playlist(shared, q):
    ran = shared.run("identify", "--json", "--model", "energy", q)
    assert [line["model"] for line in ran.json("playlist")] == ["energy"]


def test_any_rate_depth_and_channel_count(shared, tmp_path):
    shapes = [
        (8000, "PCM_U8", [1]),
        (44_100, "PCM_24", [1, -1]),
        (192_000, "FLOAT", [0, 1]),
        (48_000, "PCM_32", [1] * 6),
        (11_025, "PCM_16", [0.01]),
    ]
    files = [
        write(
            tmp_path / f"{rate}.wav",
            soxr.resample(clip(), RATE, rate)[:, None] * np.float32(gains),
            rate,
            depth,
        )
        for rate, depth, gains in shapes
    ]
    assert a_at_30(shared.run("identify", "--json", *files), len(files))


def test_any_format_from_a_file_or_a_pipe(shared, q, tmp_path):
    cover = ["-f", "lavfi", "-i", "color=s=32x32:d=0.04", "-map", 0, "-map", 1, "-c:v", "png"]
    forms = {"m4a": [], "wma": [], "opus": [], "mp3": cover, "webm": ["-live", 1], "flac": []}
    for suffix, extra in forms.items():
        ffmpeg("-i", q, *extra, "-ar", 48_000, tmp_path / f"q.{suffix}")
    files = sorted(tmp_path.iterdir())
    assert a_at_30(shared.run("identify", "--json", *files), len(files))
    for file in files:
        assert a_at_30(shared.run("identify", "--json", "-", input=file.read_bytes())), file


def test_every_input_is_tried_and_the_highest_status_wins(shared, q, tmp_path):
    stranger = write(tmp_path / "u.wav", clip(STRANGER))
    (tmp_path / "notes.txt").write_text("Hello")
    assert shared.run("identify", q, stranger).status == 1
    ran = shared.run(
        "identify", "--json", "--no-playlists", tmp_path / "notes.txt", stranger, "none.wav", q
    )
    outcomes = [line.get("code", line["type"]) for line in ran.json() if line["type"] != "progress"]
    assert (ran.status, outcomes) == (2, ["not_audio", "no_match", "not_found", "match"])


@pytest.mark.parametrize(
    "command", [["status"], ["listen"], ["identify", "q.wav", "q.wav"], ["events"]]
)
def test_with_no_daemon_a_command_says_how_to_start_one(command, q):
    ran = run(*command, cwd=q.parent)
    assert ran.status == 3 and "tunehound serve" in ran.errors


def test_client_commands_load_no_heavy_library(shared, q):
    program = "import sys, tunehound.client.cli.main as m; m.run(sys.argv[1:]); print(*sys.modules)"
    for command, heavy in [
        (["status"], {"numpy", "av", "asyncio"}),
        (["identify", q], {"numba", "scipy", "faiss"}),
    ]:
        loaded = subprocess.check_output(
            [sys.executable, "-c", program, *command], env=os.environ | shared.env
        )
        assert heavy.isdisjoint(loaded.decode().split())


def test_the_daemon_listens_before_it_loads_a_heavy_library():
    """Or a command that is typed straight after `serve &` would find no daemon."""
    program = "import sys, tunehound.daemon.lifecycle; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert {"numpy", "numba", "av"}.isdisjoint(loaded.split())


def test_songs_and_status(shared):
    assert [
        line["title"] for line in shared.run("songs", "band", "3", "pine", "--json").json("song")
    ] == ["Pine"]
    assert len(shared.run("songs").text.splitlines()) == len(TITLES)
    assert shared.run("status", "--json").json("status")[0]["songs"] == len(TITLES)


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--model", "stm"],
        ["--model", "apm", "--gapless", "--tolerance", 0.05],
        ["--model", "energy"],
        ["Oak", "--weights", "3,1"],
        ["--to", "Oak"],
    ],
)
def test_playlists_start_with_their_seed_and_leave_out_what_is_excluded(shared, options):
    [made] = shared.run(
        "playlist", "alder", *options, "--size", 5, "--exclude", "birch", "--json"
    ).json()
    titles = [song["title"] for song in made["songs"]]
    assert titles[0] == "Alder" and len(set(titles)) == 5 and "Birch" not in titles
    assert "--to" not in options or titles[-1] == "Oak"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["nothing like it"], "no song"),
        (["band"], "10 songs match"),
        (["1", "--size", "0"], "--size"),
        (["1", "2", "--weights", "1"], "one weight for each"),
        (["1", "--distance", "ncd"], "tunehound ncd rebuild"),
    ],
)
def test_a_bad_playlist_request_names_the_cause(shared, options, cause):
    ran = shared.run("playlist", *options)
    assert ran.status == 2 and cause in ran.errors


def test_a_path_is_not_headed_as_the_nearest_songs(shared):
    assert shared.run("playlist", "alder", "--to", "oak").text.startswith("Path")


def test_a_dash_is_standard_output(shared, music, tmp_path):
    assert shared.run("playlist", "oak", "-o", "-", cwd=tmp_path).text.startswith("#EXTM3U")
    assert (
        shared.run("get", "oak", "-o", "-", cwd=tmp_path).raw == (music / "Oak.flac").read_bytes()
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command", [["songs"], ["status", "--json"], ["get", "1"], ["playlist", "1", "--format", "m3u"]]
)
def test_a_full_disk_is_a_failure_and_not_a_lack_of_a_match(shared, command):
    with open("/dev/full", "wb") as full:
        ran = subprocess.run(
            [TUNEHOUND, *command], env=os.environ | shared.env, stdout=full, stderr=subprocess.PIPE
        )
    assert (ran.returncode, ran.stderr) == (4, b"tunehound: No space left on device\n")


def test_patterns(shared):
    [found] = shared.run("patterns", "alder", "alder", "--gapless", "--json").json()
    assert len(found["patterns"][0]) == 30 and found["count"] >= 29


def test_a_running_daemon_takes_up_an_ncd_rebuild(stocked):
    assert stocked.start().run("ncd", "rebuild", "--sizes").status == 0
    until(lambda: stocked.client.status().ncd)
    assert (
        len(stocked.run("playlist", "alder", "--distance", "ncd", "--json").json()[0]["songs"])
        == 10
    )


def test_hostile_tags_stay_text(daemon, tmp_path):
    title = "a\n/etc/passwd\r\x1b[2J\u202e[bold]"
    path = write(tmp_path / "a.flac", clip(), title=title)
    daemon.run("add", path)
    assert daemon.run("songs", "--json").json()[0]["title"] == title
    for command in (["songs"], ["identify", path], ["playlist", 1]):
        assert r"a\n/etc/passwd\r\x1b[2J\u202e[bold]" in daemon.run(*command).text
    daemon.run("playlist", 1, "--output", tmp_path / "list.m3u")
    lines = (tmp_path / "list.m3u").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == [str(path)]


def test_add_shows_a_progress_bar_on_a_terminal(daemon, music):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=theirs, check=True)
    subprocess.run(
        [TUNEHOUND, "add", music], env=os.environ | daemon.env, stderr=theirs, check=True
    )
    assert b"Indexing" in os.read(ours, 1 << 16)


def test_get_gives_the_indexed_file_and_nothing_else(daemon, tmp_path):
    path = write(tmp_path / "a.wav", song(0))
    daemon.run("add", path)
    assert daemon.run("get", 1).raw == path.read_bytes()
    assert daemon.run("get", "a", "-o", tmp_path / "copy").status == 0
    assert (
        daemon.run("get", 1, "-o", path).status == daemon.run("get", tmp_path / "copy").status == 2
    )
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()
    path.write_text("A secret")
    assert (
        daemon.run("get", 1, "-o", tmp_path / "new").status == 4 and not (tmp_path / "new").exists()
    )


def test_events(daemon, music, q):
    daemon.client.add(music / "Alder.flac")
    with daemon.watch("events") as events:
        assert events.next_after(lambda: daemon.run("identify", q))["song"]["title"] == "Alder"
        daemon.client.remove("Alder")
        assert events.next("song")["change"] == "removed"


def test_follow_reports_each_change_and_survives_a_restart(stocked):
    def play(*parts):
        for part in parts:
            following.process.stdin.write(
                (play_in_room(part, RATE, 15, 0) * 32767).astype("<i2").tobytes()
            )
        following.process.stdin.flush()

    def heard():
        line = following.next("match", "no_match")
        return line.get("song", {}).get("title"), pytest.approx(line["at"], abs=2)

    header = (
        b"RIFF\xff\xff\xff\xffWAVEfmt "
        + np.array([16, 0x10001, RATE, 2 * RATE, 0x100002], "<u4").tobytes()
    )
    with stocked.start().watch("identify", "--follow", "-", stdin=subprocess.PIPE) as following:
        following.process.stdin.write(header + b"data\xff\xff\xff\xff")
        play(clip(0, 0, 15))
        assert heard() == ("Alder", 0)
        stocked.restart()
        play(clip(0, 15, 15), clip(STRANGER, 0, 20), clip(1, 10, 15))
        assert [heard(), heard()] == [(None, 30), ("Birch", 50)]
        following.process.stdin.close()
        assert following.process.wait(60) == 0


def test_plot(shared, q, tmp_path):
    assert shared.run("identify", q, "--plot", tmp_path / "why").status == 0
    assert (tmp_path / "why").read_bytes().startswith(b"\x89PNG")


def test_a_private_library_keeps_its_index_and_the_demo_leaves_the_store_alone(music, q, scratch):
    env = {"HOME": str(scratch)}
    assert a_at_30(run("identify", "--json", "--library", music, q, env=env))
    assert list(scratch.glob(".cache/tunehound/libraries/*/library.sqlite"))
    for demo in (run("demo", "--json", env=env), run("demo", music, "--json", env=env)):
        assert demo.status == 0 and len(demo.json("playlist")) == 3
        assert f"{demo.json('match')[0]['song']['title']} from" in demo.errors
    assert [path.name for path in scratch.iterdir()] == [".cache"]
