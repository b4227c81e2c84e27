"""Keep a job from storing rows under a fingerprint that does not describe them."""

import sys
from dataclasses import replace
from pathlib import Path

from itclab.errors import InputError, refuse
from itclab.study.base import Study
from itclab.study.fingerprint import import_closure

CHANGED = (
    "The code, the config or the installed software has changed since this run began, or a fit "
    "has written to a file that it depends on. Start the workflow again."
)


class Guard:
    """Made before a job's first fit, and checked before it stores any rows."""

    def __init__(self, study: Study, scenario: str) -> None:
        self.study, self.scenario, self.code = study, scenario, study.fit_code(scenario)
        self.stamps, self.loaded = self._stamps(), set(sys.modules)

    def check(self) -> None:
        """Refuse if a source was edited meanwhile, or the fits imported code that is no source."""
        # A script in another language is read anew for each replicate.
        if (stamps := self._stamps()) != self.stamps:
            now = None if None in stamps else replace(self.study).fit_code(self.scenario)
            if now is None or now.fingerprint != self.code.fingerprint:
                raise InputError(CHANGED)
            self.stamps = stamps
        new, self.loaded = set(sys.modules) - self.loaded, set(sys.modules)
        ours = {name for name in new if name.startswith(("scripts.", "itclab."))}
        unseen = ours - self.code.sources.code.keys()
        refuse(
            [
                f"The fits import {name} by a computed name, so an edit to it would not rerun "
                f"them. Add `import {name}` to {self.code.importer}."
                for name in import_closure(*unseen)
                if name in unseen
            ]
        )

    def _stamps(self) -> list[tuple[int, int] | None]:
        return [_stamp(f) for f in (*self.code.sources.code.values(), *self.code.sources.files)]


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size
