"""The text of a user's file."""

from math import inf

from charset_normalizer import from_bytes

from itclab.errors import InputError

# What Excel and Notepad save, the strictest first: almost any bytes are valid Windows-1252.
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decoded(content: bytes, name: str) -> tuple[str, str]:
    """Return the text and its encoding's name. `name` is what a refusal calls the file."""
    # A table is not prose, so how much it resembles a language must not count.
    valid = from_bytes(
        content, cp_isolation=[*ENCODINGS], threshold=inf, preemptive_behaviour=False
    )
    match = min(valid, key=lambda each: [*ENCODINGS].index(each.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{name} is not text in {', '.join(ENCODINGS.values())}; save it as UTF-8")
    return str(match), ENCODINGS[match.encoding]
