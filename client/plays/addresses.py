"""A station's address, and the .m3u and .pls files that lead to its streams. No I/O."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from tunehound.index.errors import Code, TunehoundError

LIST_BYTES = 1 << 16  # that are read of one

_MOST_STREAMS = 16
_HEADING = re.compile(rb"\s*(#EXTM3U|\[playlist\])", re.I)
_ENTRY = re.compile(r"^[ \t]*(?:File\d+[ \t]*=[ \t]*)?([^#\[\s]\S*)[ \t]*$", re.I | re.M)


def is_url(text: str) -> bool:
    return re.match("https?://", text, re.IGNORECASE) is not None


def is_station(source: str) -> bool:
    return is_url(source) or source.lower().endswith((".m3u", ".m3u8", ".pls"))


def without_password(url: str) -> str:
    return re.sub("(?<=://)[^/]*@", "", url, count=1)


def is_text(head: bytes) -> bool:
    """Tell a list from audio by its first bytes, since a station's may have any name.

    Frames of MP3 and AAC begin with 0xFF, which in a list's older encodings is a letter.
    """
    return bool(_HEADING.match(head)) or re.search(rb"[\x00-\x08\xff]", head) is None


def is_hls(content: bytes) -> bool:
    return b"#EXT-X-" in content


def streams_in(content: bytes, address: str) -> list[str]:
    """Return the streams that a list names, best first.

    Only HTTP is followed, so no list can make us open a file or a device.
    """
    text = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
    entries = _ENTRY.findall(text)
    if is_url(address) and text.lstrip().startswith("#EXTM3U"):
        entries = [_whole(entry, address) for entry in entries]
    if not (streams := [entry for entry in entries if is_url(entry)]):
        raise TunehoundError(Code.NOT_AUDIO, "it is no audio, and names no HTTP stream")
    return streams[:_MOST_STREAMS]


def _whole(entry: str, address: str) -> str:
    with suppress(ValueError):  # a malformed entry must not hide the others
        return entry if "://" in entry else urljoin(address, entry)
    return ""
