"""The Python client and the command line. For asyncio, see `tunehound.client.aio.AsyncClient`."""

from tunehound.client.blocking import Client
from tunehound.client.chunks import Gap
from tunehound.daemon.protocol.replies import (
    Changed,
    Duplicates,
    Entry,
    Failed,
    Match,
    NoMatch,
    Outage,
    Play,
    Playlist,
    Progress,
    Song,
    Source,
    Total,
    Unknown,
)
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.tags import Cover

__all__ = [
    "Changed",
    "Client",
    "Code",
    "Cover",
    "Duplicates",
    "Entry",
    "Failed",
    "Gap",
    "Match",
    "NoMatch",
    "Outage",
    "Play",
    "Playlist",
    "Progress",
    "Recipe",
    "Song",
    "Source",
    "Total",
    "TunehoundError",
    "Unknown",
]
