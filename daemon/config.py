"""What a daemon is told at its start. `client/config.py` gathers it from the user."""

from pathlib import Path
from typing import Annotated

import platformdirs
from msgspec import Meta, Struct, field

from tunehound.daemon.endpoints import default_endpoint


class DaemonConfig(Struct, frozen=True):
    """docs/operating.md describes each setting."""

    endpoint: str = field(default_factory=default_endpoint)
    store: Path = field(default_factory=lambda: platformdirs.user_data_path("tunehound"))
    folders: tuple[Path, ...] = ()
    exclude: tuple[str, ...] = ()
    may_play: tuple[str, ...] = ()
    remote: str | None = None
    cluster: str | None = None
    history_days: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    workers: Annotated[int, Meta(ge=1, le=1024)] | None = None
