"""Covers for the demo's albums."""

import numpy as np
from PIL import Image, ImageColor

_PIXELS = 900
_PALETTES = (  # the sky's top and bottom, the sun, and the nearest wave
    ("#0f3d4a", "#f2b880", "#fff3d6", "#06222b"),
    ("#1a1040", "#e8457c", "#ffd166", "#0d0826"),
    ("#f6d9a8", "#e8833a", "#fffaf0", "#6e2812"),
    ("#10224e", "#f0713c", "#ffe2a8", "#0a1230"),
    ("#e6f0c8", "#6fbf8f", "#f25c54", "#12402f"),
    ("#2b1b2e", "#b48ad6", "#f7f0ff", "#170e1a"),
)
_WAVES = 6


def paint(number: int) -> Image.Image:
    """A sun behind waves, in colours and a shape of the album's own."""
    random = np.random.default_rng(number + 3)
    top, bottom, sun, sea = map(np.array, map(ImageColor.getrgb, _PALETTES[number]))
    x = np.linspace(0, 1, _PIXELS)[None, :, None]
    y = x.transpose(1, 0, 2)
    picture = top + (bottom - top) * np.minimum(1, 1.6 * y) + 0 * x

    def cover(depth: np.ndarray, colour: np.ndarray) -> None:
        picture[:] += (colour - picture) * np.clip(depth * _PIXELS / 1.5, 0, 1)

    across, down, radius = random.uniform((0.3, 0.32, 0.14), (0.7, 0.46, 0.24))
    cover(radius - np.hypot(x - across, y - down), sun)
    cycles, height = random.uniform(0.6, 2.6), random.uniform(0.02, 0.05)
    for nearness in np.linspace(0, 1, _WAVES):
        swell = height * np.sin(2 * np.pi * (cycles * x + random.random()))
        cover(
            y - 0.56 - 0.35 * nearness - swell, bottom + (sea - bottom) * (0.25 + 0.75 * nearness)
        )
    return Image.fromarray(picture.astype(np.uint8))
