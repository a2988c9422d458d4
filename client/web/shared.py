"""What all requests share."""

from collections.abc import Mapping
from pathlib import Path

from tunehound.client.aio import AsyncClient
from tunehound.client.config import Config
from tunehound.client.web import limits
from tunehound.client.web.covers import Covers
from tunehound.client.web.limits import Rate, Slots
from tunehound.client.web.listens import Listens
from tunehound.client.web.mpd_watch import MpdWatch
from tunehound.client.web.navidrome.directory import Directory
from tunehound.client.web.now_playing import NowPlaying
from tunehound.client.web.tokens import Tokens


class Shared:
    """`guest_url` is the page as a phone reaches it, if one can. Only the demo has `samples`."""

    def __init__(
        self, config: Config, tokens: Tokens, guest_url: str | None, samples: Mapping[str, Path]
    ) -> None:
        self.config, self.tokens, self.guest_url, self.samples = config, tokens, guest_url, samples
        self.client = AsyncClient(config=config)
        self.covers = Covers(self.client)
        self.listens = Listens(self.client)
        self.mpd = None if samples else MpdWatch(config)  # made-up songs stay out of a real MPD
        self.now = NowPlaying(self.client, self.mpd)
        self.navidrome = Directory(config) if config.subsonic_url else None

        self.rate = Rate()
        self.requests = Slots(limits.REQUESTS, "requests")
        self.clips = Slots(limits.CLIPS, "uploads")
        self.mixes = Slots(limits.MIXES, "mixes")
        self.conversions = Slots(limits.CONVERSIONS, "songs are being converted")
        self.event_streams = Slots(limits.EVENT_STREAMS, "screens")
