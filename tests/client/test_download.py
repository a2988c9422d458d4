"""Downloading the model, from a package index on this machine that has gone wrong."""

import asyncio
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tunehound.client import Code, TunehoundError
from tunehound.client.aio import AsyncClient
from tunehound.client.model import download
from tunehound.index.model import release


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        is_page = self.path.endswith("/")
        self.server.on_request()
        self.send_response(200 if is_page else self.server.status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        with suppress(OSError):
            if is_page:
                self.wfile.write(f'<a href="{release.WHEEL}">{release.WHEEL}</a>'.encode())
            for _ in range(0 if is_page else self.server.megabytes):
                self.wfile.write(bytes(1 << 20))


@pytest.fixture
def index(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Index) as server:
        server.status, server.megabytes, server.on_request = 200, 1, lambda: None
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:secret@127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "megabytes", "fault"),
    [(200, 1, "(?i)hash"), (200, 99, "too large"), (404, 0, "404")],
)
def test_a_wrong_download_is_refused_and_shows_no_password(index, status, megabytes, fault):
    index.status, index.megabytes = status, megabytes
    with pytest.raises(TunehoundError, match=fault) as caught:
        download()
    assert caught.value.code == Code.DOWNLOAD and "secret" not in caught.value.message


def test_the_event_loop_runs_during_a_download(index, shared):
    async def add():
        loop = asyncio.get_running_loop()
        index.on_request = lambda: asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result(
            5
        )
        async with AsyncClient(config=shared.client.config) as client:
            await client.add_model()

    with pytest.raises(TunehoundError, match=r"(?i)hash"):
        asyncio.run(add())
