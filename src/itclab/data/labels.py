"""Labels that are likely one name typed in two ways."""

import re
from collections.abc import Collection, Iterable, Iterator
from unicodedata import category, normalize

# Accents, variation selectors, blanks that count as letters, and marks that follow a name.
IGNORED = re.compile("[\u0300-\u036f\ufe00-\ufe0f\u115f\u1160\u3164\u2800®©™`´]")
# Cyrillic and Greek capitals that look exactly like Latin ones, and the minus sign.
TWINS = str.maketrans(
    "\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u041e\u0420\u0422\u0425"
    "\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7\u2212",
    "ABCEHKMOPTXABEHIKMNOPTX-",
)


def look_alikes(
    labels: Iterable[str], kind: str, distinct: Collection[str], separator: str | None = None
) -> Iterator[str]:
    """Name the pairs that look alike, unless both are declared `distinct`.

    Parameters
    ----------
    labels : iterable of str
    kind : str
        What they name, such as ``study``.
    distinct : collection of str
    separator : str, optional
        Of components. It tells labels apart even if it is punctuation.
    """
    seen: dict[tuple[str, ...], list[str]] = {}
    for label in sorted(labels):
        pieces = label.split(separator) if separator else [label]
        earlier = seen.setdefault(tuple(map(_skeleton, pieces)), [])
        for other in [other for other in earlier if not {other, label} <= set(distinct)][:1]:
            pair = _quoted(other), _quoted(label)
            yield (
                f"{' and '.join(pair)} differ only in case, spacing, punctuation or the form of a "
                f"character, and are likely one {kind}: spell them alike or, if they are two, say "
                f"distinct_labels: [{', '.join(pair)}]"
            )
        earlier.append(label)


def _skeleton(label: str) -> str:
    """Keep letters, digits and symbols such as +, and one mark between digits: 1.5 is not 15."""
    text = IGNORED.sub("", normalize("NFKD", IGNORED.sub("", label))).upper().translate(TWINS)
    marked = "".join(
        "." if category(c)[0] == "P" else c for c in text if category(c)[0] not in "CZ"
    )
    return re.sub(r"(?<!\d)\.|\.(?!\d)", "", re.sub(r"\.+", ".", marked))


def _quoted(label: str) -> str:
    """Quote a label as YAML would, with what cannot be seen spelt out."""
    shown = (
        c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in label
    )
    return '"{}"'.format("".join(shown).replace('"', '\\"'))
