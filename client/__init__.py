"""The Python client and the command line. For asyncio, see `tunehound.client.aio.AsyncClient`."""

from tunehound.client.blocking import Client
from tunehound.client.hearing import Gap
from tunehound.daemon.protocol.replies import (
    Changed,
    Failed,
    Match,
    NoMatch,
    Playlist,
    Progress,
    Song,
)
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe

__all__ = [
    "Changed",
    "Client",
    "Code",
    "Failed",
    "Gap",
    "Match",
    "NoMatch",
    "Playlist",
    "Progress",
    "Recipe",
    "Song",
    "TunehoundError",
]
