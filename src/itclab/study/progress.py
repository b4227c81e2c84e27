"""Replicates done of the total, and the time left. The Snakefile imports this."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from itclab.study.base import Study

# Seconds between reports.
JOB_INTERVAL = 10
RUN_INTERVAL = 30


def status(done: int, total: int, per_second: float) -> str:
    """Say how far the work is, and how long the rest takes at this pace."""
    text = f"{done:,} of {total:,} replicates ({100 * done // total}%)"
    if done >= total or per_second <= 0:
        return text
    return f"{text}, about {timedelta(seconds=round((total - done) / per_second))} left"


class JobProgress:
    """Writes a fit job's progress to its log."""

    def __init__(self, total: int) -> None:
        self.total, self.computed, self.reused = total, 0, 0
        self.started = self.reported = time.monotonic()

    def track(self, numbers: Iterable[int]) -> Iterator[int]:
        """Yield replicates' numbers. When a batch asks for its first, the earlier ones are done."""
        for number in numbers:
            if time.monotonic() - self.reported >= JOB_INTERVAL:
                self.report()
            yield number
            self.computed += 1

    def report(self) -> None:
        """Write a line now."""
        self.reported = time.monotonic()
        pace = self.computed / max(self.reported - self.started, 1e-9)
        print(status(self.computed + self.reused, self.total, pace), flush=True)


def stored(study: Study) -> tuple[int, int]:
    """Count the replicates whose rows are on disk, and all that the study needs."""
    done = 0
    for scenario, count in study.replicates.items():
        held: set[int] = set()
        for file in study.scenario_folders(scenario)[0].glob("*.parquet"):
            first, last = map(int, file.stem.split("-"))
            held.update(range(first, min(last, count) + 1))
        done += len(held)
    return done, sum(study.replicates.values())


class RunProgress:
    """Follows the job files, and so sees jobs on any node."""

    def __init__(self, studies: Iterable[Study]) -> None:
        self.studies = list(studies)
        self.first = {study.name: (time.monotonic(), stored(study)[0]) for study in self.studies}
        self.latest = dict(self.first)

    def news(self) -> Iterator[str]:
        """Give a line for each study that has moved on since the last call."""
        for study in self.studies:
            (done, total), now = stored(study), time.monotonic()
            start, at_start = self.first[study.name]
            if done != self.latest[study.name][1]:
                self.latest[study.name] = now, done
                yield f"{study.name}: {status(done, total, (done - at_start) / (now - start))}"

    def follow(self, say: Callable[[str], object]) -> None:
        """Report in the background, until the program ends."""

        def keep_reporting() -> None:
            while True:
                time.sleep(RUN_INTERVAL)
                for line in self.news():
                    say(line)

        threading.Thread(target=keep_reporting, daemon=True).start()
