"""Follow a tutorial as its reader would."""

import re
import subprocess
from html import unescape
from typing import NamedTuple

from itclab.resources import REPOSITORY

BLOCK = r"(?:Save\s+this\s+as\s+`([^`]*)`:\n\n)?^```(\w+)\n(.*?)^```"


class Followed(NamedTuple):
    """The page's text, the folder in which it was followed, and what its commands printed."""

    text: str
    top: object
    printed: str

    def absent_sections(self, report):
        """The sections that the page's table names and the report lacks."""
        html = unescape((self.top / report).read_text()).replace("\u2019", "'")
        sections = re.findall(r"^\| (.*?) \|", self.text, flags=re.MULTILINE)[1:]
        assert sections
        return [s for s in sections if not re.search(rf"{re.escape(s)}\s*</h\d>", html)]


def blocks(text):
    return re.findall(BLOCK, text, flags=re.MULTILINE | re.DOTALL)


def follow(page, top):
    text, printed = (REPOSITORY / "docs" / page).read_text(), ""
    (top / "config").symlink_to(REPOSITORY / "config")
    # The tests are in the environment already.
    (top / "run").write_text('#!/bin/sh\nexec "$@"\n')
    (top / "run").chmod(0o755)
    for file, language, code in blocks(text):
        if file:
            (top / file).write_text(code)
        elif language != "csv":
            command = {"bash": ["bash", "-ec"], "python": ["./run", "python", "-c"]}[language]
            done = subprocess.run([*command, code], cwd=top, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed += done.stdout
    return Followed(text, top, printed)
