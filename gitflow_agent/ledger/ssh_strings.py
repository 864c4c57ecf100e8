"""SSH's length-prefixed strings."""

from __future__ import annotations


def pack_strings(*values: bytes) -> bytes:
    return b"".join([len(value).to_bytes(4, "big") + value for value in values])


def take_strings(data: bytes, count: int) -> list[bytes]:
    """`count` length-prefixed strings, then whatever follows them."""
    values = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4], "big")
        if end > len(data):
            raise ValueError("truncated")
        values.append(data[4:end])
        data = data[end:]
    return [*values, data]
