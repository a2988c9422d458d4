"""A real Icecast, and a web server for lists and HLS, on loopback."""

import os
import re
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.request import urlopen

from rig import free_ports, need, until


class Icecast:
    def __init__(self, folder, burst=65536):
        self.port, self.config = free_ports(), folder / "icecast.xml"
        self.url = f"http://127.0.0.1:{self.port}/live"
        # It refuses to run as root.
        owner = "<changeowner><user>nobody</user><group>nogroup</group></changeowner>"
        self.config.write_text(f"""<icecast>
            <limits><burst-size>{burst}</burst-size><source-timeout>120</source-timeout></limits>
            <authentication><source-password>secret</source-password></authentication>
            <listen-socket><port>{self.port}</port><bind-address>127.0.0.1</bind-address>
            </listen-socket>
            <paths><logdir>/tmp</logdir><webroot>/usr/share/icecast2/web</webroot>
            <adminroot>/usr/share/icecast2/admin</adminroot></paths>
            <logging><accesslog>-</accesslog><errorlog>-</errorlog></logging>
            <security>{owner * (os.getuid() == 0)}</security></icecast>""")

    def start(self):
        command = [need("icecast2"), "-c", self.config]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def broadcast(self, tenths, mime, began):
        """Send the bytes of each tenth of a second at its time by the clock, until `stop`."""
        source = socket.create_connection(("127.0.0.1", self.port))
        head = "PUT /live HTTP/1.0\r\nAuthorization: Basic c291cmNlOnNlY3JldA==\r\n"
        source.sendall(f"{head}Content-Type: {mime}\r\n\r\n".encode())
        assert b" 200 " in source.recv(1000)

        def send():
            with source, suppress(OSError):
                for number, piece in enumerate(tenths, 1):
                    time.sleep(max(0, began + number / 10 - time.time()))
                    source.sendall(piece)

        Thread(target=send, daemon=True).start()
        until(self.is_on_air)

    def is_on_air(self):
        with urlopen(f"http://127.0.0.1:{self.port}/status-json.xsl") as status:
            return b"listenurl" in status.read()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class _Files(SimpleHTTPRequestHandler):
    """Serves parts of files too, and redirects /moved/NAME.m3u8 to /NAME.m3u8.

    It hangs up in the middle of /NAME?cut.
    """

    def do_GET(self):
        if self.path.startswith("/moved/") and self.path.endswith(".m3u8"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.end_headers()
        elif span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""):
            content = Path(self.translate_path(self.path)).read_bytes()
            self.send_response(206)
            self.end_headers()
            self.wfile.write(content[int(span[1]) : int(span[2]) + 1])
        else:
            super().do_GET()

    def copyfile(self, source, target):
        content = source.read()
        target.write(content[: len(content) // 2] if self.path.endswith("?cut") else content)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(folder, certificate=None):
    """With the files of a certificate and its key, it speaks HTTPS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()
