import os
import re
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from cryptography import x509

from rig import PATIENCE, TUNEHOUND, free_ports, until
from tunehound.client.web import certificate, limits
from tunehound.client.web.app import ENDPOINTS
from tunehound.index.errors import TunehoundError
from website import Website, events, refusal

FOR_GUESTS = {
    *("session", "invitation", "samples/{name}", "openapi.json", "now", "events", "identify"),
    *("listens", "listens/{id}", "listens/{id}/playlists", "songs/{id}/cover"),
}


def test_every_route_needs_a_token_and_all_but_a_few_the_owners(site):
    cookie = site.client(site.line["token"]).post("/api/session").headers["set-cookie"]
    assert "HttpOnly" in cookie and site.line["token"] not in cookie
    wrong, by_cookie = site.client("wrong"), {"cookie": cookie.partition(";")[0]}
    for each in ENDPOINTS:
        call = each.method, re.sub(r"{\w+}", "1", each.path)
        assert refusal(site.stranger.request(*call)) == (401, "forbidden")
        assert refusal(wrong.request(*call)) == (401, "forbidden")
        is_media = each.path.endswith(("/cover", "/audio"))
        assert (site.stranger.request(*call, headers=by_cookie).status_code != 401) == is_media
        if each.path.removeprefix("/api/") not in FOR_GUESTS:
            assert refusal(site.guest.request(*call)) == (403, "forbidden")


def test_a_guest_sees_no_path(site, clips, music):
    answers = [
        c.post("/api/identify", content=clips["alder"].read_bytes())
        for c in (site.owner, site.guest)
    ]
    assert str(music) in answers[0].text
    assert answers[1].json()["song"]["title"] == "Alder" and answers[1].json()["playlists"]
    assert '"/' not in answers[1].text


def test_no_route_opens_a_path_or_a_url(site, music):
    assert (
        refusal(site.owner.get("/api/playlist", params={"seed": str(music / "Oak.flac")}))[0] == 400
    )
    assert refusal(site.owner.get("/api/samples/..%2Fapp.py"))[0] == 404
    assert refusal(site.owner.get("/%2e%2e/app.py"))[0] == 404
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/a.mp3"
        hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}\n#EXT-X-ENDLIST\n"
        for text in (hls, f"ffconcat version 1.0\nfile {music}/Oak.flac\n", f"{music}/Oak.flac"):
            assert refusal(site.owner.post("/api/identify", content=text)) == (415, "not_audio")
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


def test_other_sites_are_refused(site):
    def status(**headers):
        return site.owner.post("/api/session", headers=headers).status_code

    for host in ("localhost", f"[::1]:{site.port}", "192.0.2.1", socket.gethostname()):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 200
    for origin in ("http://other.test", "null", f"http://127.0.0.1:{site.port + 1}", "http://["):
        assert status(origin=origin) == 403
    assert status(host="other.test", origin="http://other.test") == 403
    assert "web_names" in site.stranger.get("/", headers={"host": "other.test"}).json()["message"]
    assert "default-src 'self'" in site.stranger.get("/").headers["content-security-policy"]


def test_https_a_proxy_and_tokens_that_last_until_withdrawn(bar, scratch):
    plain = f"127.0.0.1:{free_ports()}"
    options = "--host", "0.0.0.0", "--plain", plain, "--url", "https://bar.test/music"
    site = Website(scratch, bar.env, *options, port=free_ports())
    with site:
        first, kept = site.line, (site.secrets / "certificate.pem").read_bytes()
        assert first["url"].startswith("https://") and first["token"] not in first["url"]
    assert {file.stat().st_mode & 0o777 for file in site.secrets.iterdir()} == {0o600}
    assert not [*(scratch / "tmp").iterdir()]
    with site:
        assert site.line == first and (site.secrets / "certificate.pem").read_bytes() == kept
        link = f"https://bar.test/music/#token={first['guest_token']}"
        assert site.guest.get("/api/invitation").json()["url"] == link
        assert link in (shown := site.run("--links").text) and "▀" in shown
        proxied = site.guest.post(
            f"http://{plain}/api/session", headers={"origin": "https://bar.test"}
        )
        assert proxied.json()["role"] == "guest"

        with site.guest.stream("GET", "/api/events") as stream:
            renewed = site.run("--withdraw", "guest", "--json").json()[0]
            assert {event["type"] for event in events(stream)} == {"now"}  # and it ends
        assert site.guest.get("/api/now").status_code == 401
        assert site.client(renewed["guest_token"]).get("/api/now").status_code == 200
        assert site.owner.get("/api/now").status_code == 200

        site.guest.headers["authorization"] = f"Bearer {renewed['guest_token']}"
        most = limits.GUEST_QUERIES_A_MINUTE  # a new minute may begin on the way
        answers = [refusal(site.guest.post("/api/identify")) for _ in range(2 * most + 1)]
        assert {*answers[:most]} == {(415, "not_audio")} and (429, "busy") in answers
        elsewhere = {"x-forwarded-for": "192.0.2.9"}
        assert site.guest.post("/api/identify", headers=elsewhere).status_code == 415


def test_a_log_gets_no_token_and_a_guest_no_socket_path(scratch):
    env, port = os.environ | {"XDG_STATE_HOME": str(scratch)}, free_ports()
    command = [TUNEHOUND, "web", "--port", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            token = (scratch / "tunehound/web/guest.token").read_text().strip()
            headers = {"authorization": f"Bearer {token}"}
            absent = httpx.get(
                f"http://127.0.0.1:{port}/api/now",
                headers=headers,
                timeout=PATIENCE,
                trust_env=False,
            )
            second = subprocess.run(command, env=env, capture_output=True, text=True)
        finally:
            process.terminate()
        assert "#token" not in line + process.stdout.read()
    assert refusal(absent) == (503, "no_daemon") and "/" not in absent.json()["message"]
    assert second.returncode == 2 and "already in use" in second.stderr


def test_a_certificate_suits_apple_and_is_replaced_only_for_a_new_name(tmp_path):
    def made(*hosts):
        return x509.load_pem_x509_certificate(
            certificate.self_signed(tmp_path, hosts)[0].read_bytes()
        )

    first = made("bar.local", "192.0.2.1")
    assert (first.not_valid_after_utc - first.not_valid_before_utc).days <= 825
    assert made("192.0.2.1") == first != (second := made("192.0.2.2"))
    assert made("bar.local", "192.0.2.1") == second
    with pytest.raises(TunehoundError, match="a certificate and its key"):
        certificate.check(tmp_path / "certificate.pem", None)


def test_uploads_past_a_limit_are_refused_before_they_are_sent(site):
    def begin(route, size):
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        token = f"Authorization: Bearer {site.line['token']}"
        head = [f"POST /api/{route} HTTP/1.1", "Host: localhost", token, f"Content-Length: {size}"]
        connection.sendall("\r\n".join([*head, "Expect: 100-continue", "", ""]).encode())
        return connection

    with ExitStack() as stack:
        assert b" 413 " in begin("identify", limits.CLIP_BYTES["owner"] + 1).recv(100)
        assert b" 413 " in begin("tracklist", limits.MIX_BYTES + 1).recv(100)
        for _ in range(limits.MIXES):
            assert b" 100 " in begin("tracklist", 1000).recv(100)
        assert site.owner.post("/api/tracklist").status_code == 429
    until(lambda: site.owner.post("/api/tracklist").status_code == 415)
    listen = site.owner.post("/api/listens?rate=16000").json()["id"]
    unmeasured = iter([bytes(limits.CHUNK_BYTES), bytes(2)])
    assert (
        site.owner.post(f"/api/listens/{listen}?position=0", content=unmeasured).status_code == 413
    )
    site.owner.delete(f"/api/listens/{listen}")


def test_guests_cannot_take_every_listen(site):
    opened = []
    while (reply := site.guest.post("/api/listens?rate=16000")).status_code == 200:
        opened.append(reply.json()["id"])
    assert refusal(reply) == (429, "busy") and len(opened) == limits.GUEST_SHARE * limits.LISTENS
    opened.append(site.owner.post("/api/listens?rate=16000").json()["id"])
    for listen in opened:
        site.guest.delete(f"/api/listens/{listen}")
    again = site.guest.post("/api/listens?rate=16000").json()["id"]
    assert site.guest.delete(f"/api/listens/{again}").json() == {"type": "done"}
