"""Encoding pictures."""

import io

from PIL import Image

from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.wire import vice_monitor as wire
from unconcealer.wire.vice_monitor import Command

MAIN_VIDEO_CHIP = b"\1"


async def coloured(session: CommodoreSession, size: tuple[int, int], pixels: bytes) -> Image.Image:
    """A picture from the video chip's colour numbers."""
    palette = await session.live.monitor.request(Command.PALETTE, MAIN_VIDEO_CHIP)
    image = Image.frombytes("P", size, pixels)
    image.putpalette(wire.parse_palette(palette))
    return image.convert("RGB")


def encoded(image: Image.Image, format: str) -> bytes:
    output = io.BytesIO()
    image.save(output, format)
    return output.getvalue()
