"""Streams as they reach the client, from a real Icecast and a web server."""

import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import cycle

import av
import numpy as np
import pytest

from music import clip, ffmpeg, write
from radio import Icecast, web_server
from rig import code_of, free_ports, need, until
from tunehound.client import Gap
from tunehound.client.plays import receiver
from tunehound.client.plays.addresses import is_text, streams_in
from tunehound.client.plays.station import Station
from tunehound.client.web.certificate import self_signed
from tunehound.index.errors import TunehoundError


def tones(station):
    """Yield the pitch of each chunk's last tenth of a second."""
    deadline = time.monotonic() + 60
    for chunk in station:
        assert time.monotonic() < deadline, "it never came"
        if not isinstance(chunk, Gap) and len(chunk) >= station.rate // 10:
            yield 10 * abs(np.fft.rfft(chunk[-station.rate // 10 :, 0]))[1:].argmax() + 10


@pytest.mark.parametrize("codec", ["libvorbis", "libopus"])
def test_it_goes_on_when_an_ogg_station_changes_its_channels_and_rate(scratch, codec):
    songs = [(400, 2, 48000), (800, 1, 48000), (1200, 2, 24000)]
    links = [
        ffmpeg(
            *(
                "-f",
                "lavfi",
                "-i",
                f"aevalsrc=sin(2*PI*{hz}*t)/2+random(0)/10:d=4",
                "-ac",
                channels,
                "-ar",
                rate,
            ),
            *("-c:a", codec, "-page_duration", 100_000, "-f", "ogg", "-"),
        )
        for hz, channels, rate in songs
    ]

    tenths = [piece for link in links for piece in np.array_split(np.frombuffer(link, "u1"), 40)]
    troubles = []
    with Icecast(scratch) as icecast:
        icecast.broadcast(cycle(tenths), "application/ogg", time.time())
        with Station(icecast.url, troubles.append) as station:
            heard = tones(station)
            assert all(hz in heard for hz in (800, 1200)) and not troubles


def hls(folder, hz, *options):
    tone = "-f", "lavfi", "-i", f"sine={hz}"
    return [*tone, "-f", "hls", "-hls_time", "1", *options, folder / "live.m3u8"]


@contextmanager
def encoder(folder, hz):
    command = [need("ffmpeg"), "-v", "quiet", "-nostdin", "-re", *hls(folder, hz)]
    with subprocess.Popen(command) as process:
        try:
            until((folder / "live.m3u8").exists)
            yield process
        finally:
            process.kill()


def test_live_hls_goes_on_after_an_outage(scratch):
    troubles = []
    with (
        web_server(scratch) as site,
        encoder(scratch, 400) as first,
        Station(f"{site}/live.m3u8?token=1", troubles.append) as station,
    ):
        assert 400 in tones(station) and station.is_live and station.started
        first.kill()
        first.wait()
        (scratch / "live.m3u8").unlink()
        assert any(troubles for _ in station)
        with encoder(scratch, 800):
            assert 800 in tones(station)


def test_hls_that_freezes_is_a_stall_and_not_an_end(scratch, monkeypatch):
    monkeypatch.setattr(receiver, "_PACKET_SECONDS", 1)
    ffmpeg(*hls(scratch, 400, "-t", 9, "-hls_time", 3, "-hls_flags", "omit_endlist"))
    with web_server(scratch) as site, ExitStack() as stack:
        kind, blocks = receiver.receive(f"{site}/live.m3u8", stack)
        with pytest.raises((TimeoutError, av.ExitError)):
            list(blocks)
    assert kind == "hls"


def seconds_of(address):
    with Station(address) as station:
        return sum(map(len, station)) / station.rate


@pytest.fixture
def trusted(scratch, monkeypatch):
    certificate = self_signed(scratch, ["127.0.0.1"])
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    return certificate


@pytest.mark.parametrize(
    "form", ["-hls_key_info_file keys", "-hls_segment_type fmp4 -hls_flags single_file"]
)
def test_hls_comes_whole_over_https_from_where_a_redirect_led(scratch, trusted, monkeypatch, form):
    monkeypatch.chdir(scratch)
    (scratch / "key").write_bytes(bytes(range(16)))
    (scratch / "keys").write_text("key\nkey\n")
    ffmpeg(*hls(scratch, 400, "-t", 3, *form.split()))
    (scratch / "all.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nmoved/live.m3u8\n")
    with web_server(scratch, trusted) as site:
        assert seconds_of(f"{site}/moved/all.m3u8") == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(("flags", "expected"), [("0", "recording"), ("omit_endlist", "hls")])
def test_the_first_variant_that_answers_tells_whether_hls_is_live(scratch, flags, expected):
    ffmpeg(*hls(scratch, 400, "-t", 9, "-hls_time", 3, "-hls_flags", flags))
    variants = (f"#EXT-X-STREAM-INF:BANDWIDTH=1\n{name}.m3u8\n" for name in ("dead", "live"))
    (scratch / "all.m3u8").write_text("#EXTM3U\n" + "".join(variants))
    with web_server(scratch) as site:
        with ExitStack() as stack:
            assert receiver.receive(f"{site}/all.m3u8", stack).kind == expected
        (scratch / "live.m3u8").unlink()
        with pytest.raises(TunehoundError, match="404"):
            Station(f"{site}/all.m3u8")
        (scratch / "station.m3u").write_text(f"{site}/all.m3u8\n{site}/live0.ts\n")
        assert seconds_of(f"{site}/station.m3u") == pytest.approx(3, abs=0.2)


def test_hls_goes_on_after_a_cut_segment_but_a_recording_that_lacks_its_end_fails(scratch):
    ffmpeg(*hls(scratch, 400, "-t", 8, "-hls_time", 2, "-hls_segment_type", "fmp4"))
    playlist = scratch / "live.m3u8"
    playlist.write_text(playlist.read_text().replace("live1.m4s", "live1.m4s?cut"))
    with web_server(scratch) as site:
        assert seconds_of(f"{site}/live.m3u8") == pytest.approx(6, abs=0.2)
        max(scratch.glob("*.m4s")).unlink()
        with pytest.raises(TunehoundError, match="404"):
            seconds_of(f"{site}/live.m3u8")


def test_hls_trusts_an_authority_that_openssl_makes_by_default(scratch, monkeypatch):
    monkeypatch.chdir(scratch)
    new = need("openssl"), "req", "-x509", "-nodes", "-newkey", "ed25519"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=radio -keyout radio.key -out radio.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1",
    ):
        subprocess.run([*new, *options.split()], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    ffmpeg(*hls(scratch, 400, "-t", 3))
    with web_server(scratch, ("radio.pem", "radio.key")) as site:
        assert seconds_of(f"{site}/live.m3u8") == pytest.approx(3, abs=0.2)


def test_a_certificate_that_is_not_trusted_is_refused_for_segments_too(scratch, trusted):
    ffmpeg(*hls(scratch, 400, "-t", 1, "-hls_time", 2))
    (scratch / "stranger").mkdir()
    stranger = self_signed(scratch / "stranger", ["127.0.0.1"])
    with web_server(scratch, trusted) as site, web_server(scratch, stranger) as other:
        playlist = scratch / "live.m3u8"
        playlist.write_text(playlist.read_text().replace("live0", f"{other}/live0"))
        for address in (f"{other}/live0.ts", f"{site}/live.m3u8"):
            with pytest.raises(TunehoundError, match="certificate"):
                Station(address)


def test_https_works_where_python_knows_only_a_folder_of_authorities(scratch, trusted, monkeypatch):
    write(scratch / "song.mp3", clip(seconds=3))
    trusted[0].copy(scratch / "ca-certificates.crt")
    monkeypatch.setenv("SSL_CERT_FILE", str(scratch / "none"))
    monkeypatch.setenv("SSL_CERT_DIR", str(scratch))
    with web_server(scratch, trusted) as site:
        assert seconds_of(f"{site}/song.mp3") == pytest.approx(3, abs=0.2)


def test_a_list_may_have_titles_in_any_encoding_and_a_malformed_entry():
    content = "#EXTM3U\n#EXTINF:-1,Маяк\n//[x\nlive\n".encode("cp1251")
    assert is_text(content)
    assert streams_in(content, "http://127.0.0.1/a.m3u") == ["http://127.0.0.1/live"]


@pytest.mark.parametrize("name", ["a.pls", "a.M3U", "a.m3u8", "listen"])
def test_a_list_leads_to_the_first_stream_that_answers(scratch, name):
    write(scratch / "song.mp3", clip(seconds=3))
    with web_server(scratch) as site:
        urls = f"http://127.0.0.1:{free_ports()}/down", f"{site}/song.mp3"
        pls = "[playlist]\r\nNumberOfEntries=2\r\nFile1={}\r\nTitle1=Radio é\r\nfile2 = {}\r\n"
        m3u = "\ufeff#EXTM3U\n#EXTINF:-1,Radio\n{}\n\n {} "
        (scratch / name).write_text(
            (m3u if "." in name and "pls" not in name else pls).format(*urls)
        )
        for address in [f"{site}/{name}", *[str(scratch / name)] * ("." in name)]:
            with Station(address) as station:  # a recording, so it ends
                assert sum(map(len, station)) / station.rate == pytest.approx(3, abs=0.2)
                assert not station.is_live


def test_a_list_cannot_name_a_file_and_a_bad_address_fails_at_once(scratch):
    song = write(scratch / "song.mp3", clip(seconds=3))
    (scratch / "files.m3u").write_text(f"{song}\nfile://{song}\nconcat:{song}\n")
    (scratch / "page.html").write_text("<html>Hello</html>")
    (scratch / "hls.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nfile://{song}\n#EXT-X-ENDLIST\n"
    )
    assert code_of(Station, str(scratch / "files.m3u")) == "not_audio"
    assert code_of(Station, str(scratch / "none.pls")) == "not_found"
    with web_server(scratch) as site:
        (scratch / "loop.m3u").write_text(f"{site}/loop.m3u")
        for name in ("files.m3u", "page.html"):
            assert code_of(Station, f"{site}/{name}") == "not_audio"
        for name in ("none", "none.pls", "hls.m3u8", "loop.m3u"):
            assert code_of(Station, f"{site}/{name}") in ("unreadable", "not_audio")
