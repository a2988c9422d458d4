"""A real `tunehound web`, and a real Chromium to look at it with."""

import json
import os
import ssl
import subprocess
from contextlib import contextmanager

import httpx

from rig import PATIENCE, TUNEHOUND, need, run


class Website:
    """`owner` and `guest` are HTTP clients with those tokens, and `stranger` has none."""

    def __init__(self, folder, env, *arguments, port=0):
        (folder / "tmp").mkdir(exist_ok=True)
        own = {"XDG_STATE_HOME": str(folder / "state"), "TMPDIR": str(folder / "tmp")}
        self.folder, self.env, self.arguments = folder, env | own, arguments
        self.log, self.port = folder / "web.log", port
        self.secrets = folder / "state/tunehound/web"

    def start(self):
        command = [TUNEHOUND, "web", "--json", "--port", str(self.port), *self.arguments]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | self.env, stdout=subprocess.PIPE, stderr=log
            )
        self.line = json.loads(self.process.stdout.readline() or "{}")
        assert self.line.get("type") == "web", (self.line, self.log.read_text())
        announced = httpx.URL(self.line["url"])
        self.port, self.url = announced.port, str(announced.copy_with(host="127.0.0.1"))
        self.owner, self.guest = map(self.client, (self.line["token"], self.line["guest_token"]))
        self.stranger = self.client(None)
        return self

    def client(self, token):
        certificate = self.secrets / "certificate.pem"
        trust = certificate.exists() and ssl.create_default_context(cafile=certificate)
        headers = {"authorization": f"Bearer {token}"} if token else {}
        options = {"timeout": PATIENCE, "verify": trust, "trust_env": False}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def link(self, screen="listen", role="owner"):
        return (
            f"{self.url}#{screen}?token={self.line['token' if role == 'owner' else 'guest_token']}"
        )

    def run(self, *arguments):
        return run("web", *arguments, env=self.env)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0
        log = self.log.read_text()
        assert "Traceback" not in log, log
        assert self.line["token"] not in log and self.line["guest_token"] not in log

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


def events(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)


def refusal(response):
    return response.status_code, response.json()["code"]


@contextmanager
def chromium(microphone):
    """A browser whose microphone plays a WAV file, and in which bar.test is this machine."""
    from playwright.sync_api import sync_playwright

    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        "--host-resolver-rules=MAP bar.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=need("chromium"), args=flags)
        yield browser
        browser.close()
