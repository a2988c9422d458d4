"""Progress bars, which show only at a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, NoReturn

lazy from tqdm import tqdm

from tunehound.daemon.protocol.replies import Scan


def progress_bar(*, hidden: bool = False, **options: Any) -> tqdm[NoReturn]:
    tqdm.set_lock(RLock())  # its own is a named semaphore, which `main` would leave behind
    return tqdm(disable=hidden or None, **options)


@contextmanager
def scan_bar(doing: str, unit: str) -> Iterator[Callable[[Scan], None]]:
    with progress_bar(desc=doing, unit=unit, leave=False) as bar:

        def advance(scan: Scan) -> None:
            bar.total = scan.total
            bar.update(scan.done - bar.n)

        yield advance
