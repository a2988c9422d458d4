"""HLS, which FFmpeg reads from the playlists, keys and segments that we fetch for it.

FFmpeg would check their certificates against a file at Fedora's path, and takes no other for them.
"""

import os
import re
import ssl
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from urllib.parse import urljoin, urlsplit
from urllib.request import proxy_bypass

import av
import httpx
from av.container import InputContainer
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from tunehound.index.audio.container import UndecodableError, default_stream
from tunehound.index.errors import Code, TunehoundError

_PLAYLIST_START = b"#EXTM3U"
_PIECE_BYTES = 1 << 12
_HELD_BYTES = 1 << 24  # the most of one file that is kept in memory
_REFERENCE = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"\r\n]+', re.MULTILINE)


@contextmanager
def open_hls(
    url: str, options: dict[str, str], waits: tuple[float, float]
) -> Iterator[tuple[InputContainer, bool]]:
    """Give it, and whether it is live. The options and waits are those of `av.open`."""
    context = ssl.create_default_context()
    # Strictness refuses what `openssl req -x509` makes, which FFmpeg trusts for any other stream.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    with httpx.Client(
        headers={"User-Agent": options["user_agent"], "Accept-Encoding": "identity"},
        verify=context,
        timeout=int(options["rw_timeout"]) / 10**6,
        follow_redirects=True,
        proxy=_proxy(url),
        trust_env=False,
    ) as http:
        fetcher = _Fetcher(http)
        options = options | {"http_persistent": "0", "http_multiple": "0"}  # need its own HTTP
        try:
            with av.open(url, "r", "hls", options, timeout=waits, io_open=fetcher.open) as hls:
                default_stream(hls)  # FFmpeg opens it even if every variant is dead
                yield hls, bool(fetcher.is_live)
        except (av.InvalidDataError, av.EOFError, UndecodableError) as error:
            raise fetcher.failure or error from None
        if fetcher.failure:  # or a recording whose server went away would seem to be whole
            raise fetcher.failure


def _proxy(url: str) -> str | None:
    """The one that FFmpeg takes for any other stream."""
    proxy, host = os.environ.get("http_proxy", ""), urlsplit(url).hostname or ""
    return proxy if proxy.startswith("http://") and not proxy_bypass(host) else None


class _File:
    def __init__(self, pieces: Generator[bytes]) -> None:
        self._pieces, self._unread = pieces, b""

    def read(self, size: int) -> bytes:
        unread = self._unread or next(filter(None, self._pieces), b"")
        data, self._unread = unread[:size], unread[size:]
        return data

    def close(self) -> None:
        self._pieces.close()


class _Fetcher:
    """A file that fails just ends, so that FFmpeg may go on to the next segment or variant."""

    def __init__(self, http: httpx.Client) -> None:
        self.failure: Exception | None = None  # of the latest file; it never holds the URL
        self.is_live: bool | None = None  # FFmpeg tells only of the first variant, dead or not
        self._http = http

    def open(self, url: str, _flags: int, options: Mapping[str, str]) -> _File:
        return _File(self._pieces(url.removeprefix("crypto+"), options))

    def _pieces(self, url: str, options: Mapping[str, str]) -> Generator[bytes]:
        self.failure, headers = None, {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        try:
            with self._http.stream("GET", url, headers=headers) as response:
                pieces = response.raise_for_status().iter_bytes(_PIECE_BYTES)
                if "key" in options:
                    pieces = _decrypted(pieces, options["key"], options["iv"])
                if (head := next(pieces, b"")).startswith(_PLAYLIST_START):
                    head = _resolved(head, pieces, str(response.url))
                    if self.is_live is None and b"#EXTINF" in head:
                        self.is_live = b"#EXT-X-ENDLIST" not in head
                elif head[4:8].isalpha():  # an MP4 box: FFmpeg finds none after one that is cut
                    pieces = chain(list(islice(pieces, _HELD_BYTES // _PIECE_BYTES)), pieces)
                yield head
                yield from pieces
        except httpx.TimeoutException:
            self.failure = TimeoutError()
        except httpx.HTTPStatusError as error:
            self._fail(f"Server returned {error.response.status_code}")
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            self._fail(str(error) if isinstance(error, httpx.NetworkError) else "it is malformed")

    def _fail(self, why: str) -> None:
        self.failure = TunehoundError(Code.UNREADABLE, f"cannot read the stream: {why}")


def _resolved(head: bytes, pieces: Iterator[bytes], url: str) -> bytes:
    """Return a playlist with whole URLs, as FFmpeg cannot know where a redirect led."""
    content = bytearray(head)
    for piece in pieces:
        content += piece
        if len(content) > _HELD_BYTES:
            raise ValueError
    text = content.decode(errors="replace")
    return _REFERENCE.sub(lambda found: urljoin(url, found[0].strip()), text).encode()


def _decrypted(pieces: Iterator[bytes], key: str, iv: str) -> Iterator[bytes]:
    cipher = Cipher(algorithms.AES(bytes.fromhex(key)), modes.CBC(bytes.fromhex(iv))).decryptor()
    padding = PKCS7(algorithms.AES.block_size).unpadder()
    for piece in pieces:
        yield padding.update(cipher.update(piece))
    yield padding.finalize()
