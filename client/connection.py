"""What the blocking and the asyncio client share: settings, and a pool of links."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tunehound.client.config import Config, load_config
from tunehound.client.link import Link


class Connection:
    """Each call has a link to itself, so calls may overlap, in threads or in tasks."""

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        key: str | os.PathLike[str] | None = None,
        device: str | int | None = None,
        config: Config | None = None,
    ) -> None:
        """Settings that are not given come from the environment and the config file."""
        self.config = config or load_config(endpoint=endpoint, key=key, device=device)
        self._idle: list[Link] = []

    def close(self) -> None:
        """Hang up. A later call connects again."""
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def borrow(self) -> Iterator[Link]:
        """A call that fails or is left early takes its link with it, and so is cancelled."""
        link = self._live_link()
        try:
            yield link
        except BaseException:
            link.close()
            raise
        self._idle.append(link)

    def _live_link(self) -> Link:
        try:
            while (link := self._idle.pop()).lost:
                link.close()
        except IndexError:
            return Link(self.config)
        return link
