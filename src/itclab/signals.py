"""What Ctrl-C, a kill and a closed terminal do to a command."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from itclab.scratch import remove_own

# Windows has no SIGHUP, and only Windows has SIGBREAK.
STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Stopped(KeyboardInterrupt):
    """A signal has asked the command to end."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def tidy_stops() -> Iterator[None]:
    """On a signal, end the child processes, remove the scratch folders, and raise `Stopped`."""
    asked: list[int] = []

    def stop(number: int) -> None:
        asked.append(number)
        _tidy()
        # While the embedded engine samples, an exception would be lost in its native code. It has
        # then taken over Ctrl-C, on which it stops and calls this again.
        if signal.getsignal(signal.SIGINT) != on_ctrl_c:
            signal.raise_signal(signal.SIGINT)
        else:
            raise Stopped(asked[0])

    with _handled(stop):
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        try:
            yield
        except Stopped:
            _tidy()  # a thread may have started the next of Stan's chains in the meantime
            raise
        except KeyboardInterrupt:
            if asked:  # and Ctrl-C was being ignored, as it is in a background job
                raise Stopped(asked[0]) from None
            raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back the signals until the block is over."""
    # A signal mask would not do: it covers one thread, and the progress display has another.
    held: list[int] = []
    try:
        with _handled(held.append):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _handled(handler: Callable[[int], None]) -> Iterator[None]:
    stops = STOPS if threading.current_thread() is threading.main_thread() else []
    before = {
        stop: signal.signal(stop, lambda number, _: handler(number))
        for stop in stops
        if signal.getsignal(stop) != signal.SIG_IGN  # as it is under nohup
    }
    try:
        yield
    finally:
        for stop, earlier in before.items():
            signal.signal(stop, earlier)


def _tidy() -> None:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    remove_own()
