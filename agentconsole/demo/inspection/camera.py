"""An invented camera over the belt, and a detector that really reads its pixels."""

import random
import struct
import zlib

from agentconsole import Region

WIDTH, HEIGHT = 480, 300
_BEZEL = 24
_SUSPICIOUS = 40  # how much brighter than the pixel beside it

Frame = list[bytearray]


def capture(serial: str) -> Frame:
    """Draw a lit panel in shades of grey. One with an odd serial number has a scratch."""
    frame = [bytearray([22]) * WIDTH for _ in range(HEIGHT)]
    for y in range(_BEZEL, HEIGHT - _BEZEL):
        frame[y][_BEZEL:-_BEZEL] = (70 + (x + y) // 12 for x in range(_BEZEL, WIDTH - _BEZEL))
    if serial[-1] in "13579":
        dice = random.Random(serial)
        x, y = dice.randint(60, 280), dice.randint(130, 240)
        for _ in range(dice.randint(70, 120)):
            x, y = x + 1, y - (dice.random() < 0.55)
            frame[y][x] = frame[y + 1][x] = dice.randint(190, 245)
    return frame


def find_defect(frame: Frame) -> Region | None:
    """Return the box around every pixel that stands out from its neighbour."""
    spots = [
        (x, y)
        for y in range(_BEZEL, HEIGHT - _BEZEL)
        for x in range(_BEZEL + 1, WIDTH - _BEZEL)
        if frame[y][x] - frame[y][x - 1] > _SUSPICIOUS
    ]
    if not spots:
        return None
    xs, ys = zip(*spots, strict=True)
    left, top, right, bottom = min(xs) - 12, min(ys) - 12, max(xs) + 12, max(ys) + 12
    label = f"Bright mark, {max(xs) - min(xs)} pixels wide"
    return Region(
        left / WIDTH, top / HEIGHT, (right - left) / WIDTH, (bottom - top) / HEIGHT, label
    )


def as_png(frame: Frame) -> bytes:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 0, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in frame))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks
