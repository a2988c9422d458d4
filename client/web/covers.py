"""Cover art, made small for the page. A roomful of phones asks for the same few at once."""

import asyncio
import time
from io import BytesIO

from PIL import Image

from tunehound.client.aio import AsyncClient
from tunehound.index.tags import Cover

KEPT_SECONDS = 600
_KEPT = 256
_LARGEST_PIXELS = 50_000_000
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")


class Covers:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._turns = asyncio.Semaphore(4)  # an original may be 16 MB, and far more once decoded
        self._kept: dict[tuple[int, int, int], Cover | None] = {}

    async def get(self, song: int, pixels: int) -> Cover | None:
        key = song, pixels, int(time.monotonic() / KEPT_SECONDS)
        if key not in self._kept:
            async with self._turns:
                if key not in self._kept:
                    cover = await self._client.cover(song)
                    self._kept[key] = cover and await asyncio.to_thread(_shrunk, cover, pixels)
                    if len(self._kept) > _KEPT:
                        del self._kept[next(iter(self._kept))]
        return self._kept[key]


def _shrunk(cover: Cover, pixels: int) -> Cover | None:
    """A damaged or absurd picture is no cover."""
    try:
        picture = Image.open(BytesIO(cover.data), formats=_FORMATS)
        if picture.width * picture.height > _LARGEST_PIXELS:
            return None
        picture.thumbnail((pixels, pixels))
        picture.convert("RGB").save(small := BytesIO(), "JPEG", quality=88)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None
    return Cover("image/jpeg", small.getvalue())
