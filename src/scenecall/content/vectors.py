"""Vectors as bytes: little-endian 32-bit floats, which is also what OpenAI's base64 holds."""

import struct
from collections.abc import Iterator, Sequence

FLOAT_BYTES = 4
MAX_DIMENSIONS = 16_384


def pack(numbers: Sequence[float]) -> bytes:
    """Raise ValueError for anything but numbers that 32 bits can hold."""
    try:
        return struct.pack(f"<{len(numbers)}f", *numbers)
    except (struct.error, OverflowError) as error:
        raise ValueError(str(error)) from None


def unpack(packed: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(packed) // FLOAT_BYTES}f", packed))


def each_vector(packed: bytes, dimensions: int) -> Iterator[bytes]:
    size = dimensions * FLOAT_BYTES
    return (packed[start : start + size] for start in range(0, len(packed), size))


def starts_of_runs(sizes: Sequence[int], most_items: int, most_size: int) -> Iterator[int]:
    """Yield where each run of items starts. An item that is over `most_size` goes alone."""
    start = size = 0
    for index, item_size in enumerate(sizes):
        if index == 0 or index - start == most_items or size + item_size > most_size:
            yield (start := index)
            size = 0
        size += item_size
