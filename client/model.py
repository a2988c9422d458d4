"""The calls that add and remove the pretrained model."""

import os
import re
from collections.abc import Callable
from pathlib import Path
lazy from tempfile import TemporaryDirectory

lazy from unearth import PackageFinder

from tunehound.client.calls import Call, Pull, gather
from tunehound.client.link import Link
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.errors import Code, TunehoundError, unreadable
from tunehound.index.model import release


def add_model(
    link: Link,
    wheel: str | os.PathLike[str] | None = None,
    *,
    on_progress: Callable[[replies.Scan], object] = lambda _: None,
) -> Call[list[replies.Failed]]:
    """Give the daemon the authors' wheel, wait until every song is described, and return failures.

    Without a file, the wheel is downloaded, unless the daemon has the model already.
    """
    yield from gather(link, requests.AddModel())  # is it allowed?
    [status] = yield from gather(link, requests.GetStatus())
    wanted = [] if wheel is None and status.model else [wheel]
    yield (pull := Pull(download() if file is None else _read(file) for file in wanted))
    data = pull.item or b""  # pulled, so that a slow download blocks no event loop
    for offset in range(0, len(data), limits.FRAME_BYTES):
        yield from gather(link, requests.AddModel(offset, data[offset:][: limits.FRAME_BYTES]))
    yield (yield from gather(link, requests.Describe(), on_progress))


def remove_model(link: Link) -> Call[None]:
    """Drop the model, and all that it has said of the songs."""
    yield from gather(link, requests.RemoveModel())
    yield None


def _read(wheel: str | os.PathLike[str]) -> bytes:
    try:
        with open(wheel, "rb") as file:
            data = file.read(release.BYTES + 1)
    except OSError as error:
        raise unreadable(error) from None
    if len(data) != release.BYTES:
        raise TunehoundError(Code.BAD_USAGE, release.WRONG_FILE)
    return data


def download() -> bytes:
    """Only a wheel is considered, and it is saved, never unpacked or installed."""
    mirror = os.environ.get("PIP_INDEX_URL")
    finder = PackageFinder(index_urls=[mirror] if mirror else [], only_binary=[release.NAME])
    try:
        if not (found := finder.find_best_match(release.REQUIREMENT).best):
            raise LookupError("the package index cannot be reached, or lacks it")
        with TemporaryDirectory() as folder:
            hashes = {"sha256": [release.SHA256]}
            return _read(finder.download(found.link, Path(folder), hashes, _refuse_excess))
    except Exception as error:  # of whichever HTTP library it uses
        advice = "get that file in another way, and run `tunehound model add FILE`"
        cause = re.sub(r"(?<=://)[^/\s]*@", "", str(error)).partition("\n")[0]  # with no password
        message = f"cannot download {release.WHEEL} ({cause}); {advice}"
        raise TunehoundError(Code.DOWNLOAD, message) from None


def _refuse_excess(link: object, completed: int, total: int | None) -> None:
    """The digest is checked only at the end, which a wrong server need never reach."""
    if max(completed, total or 0) > release.BYTES:
        raise ValueError("the server's file is too large")
