"""Checksums inside a PNG, by which it and its table are known again with no further file."""

import zlib
from hashlib import sha256
from pathlib import Path

KEYWORD = b"tEXtitclab\0"
DIGEST = 64  # hexadecimal digits
FIELD = 4  # bytes of a chunk's length, of its type and of its CRC
END = 3 * FIELD  # a PNG's last chunk, which is empty
STAMP = 2 * FIELD + len(KEYWORD) + 2 * DIGEST


def stamped(image: bytes, table: bytes) -> bytes:
    """Return the PNG with a text chunk that holds its checksum and the table's."""
    body = KEYWORD + _digest(image) + _digest(table)
    chunk = (len(body) - FIELD).to_bytes(FIELD) + body + zlib.crc32(body).to_bytes(FIELD)
    return image[:-END] + chunk + image[-END:]


def is_stamped(file: Path) -> bool:
    """Say whether the file is a stamped PNG that has not been changed since."""
    content = file.read_bytes() if file.is_file() else b""
    return KEYWORD + _digest(content[: -END - STAMP] + content[-END:]) in content


def vouches_for(file: Path, table: bytes) -> bool:
    """Say whether a stamped PNG was made with exactly this table."""
    return _digest(table) in file.read_bytes()


def _digest(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
