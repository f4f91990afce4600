"""Pauses neve, or fails its file operations, from outside: see shim/shim.c."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support.neve import OK, TIMEOUT_SECONDS, Neve, Result, finish

SOURCE = Path(__file__).resolve().parents[1] / "shim/shim.c"


class Point(NamedTuple):
    calls: str
    path: str


# What another writer commits during these pauses lands before neve validates, or between validation and the swap.
BEFORE_VALIDATION = Point("create", "*.parquet")
BEFORE_SWAP = Point("create", "*/snap-*.avro")
# For commits that write no manifest list.
BEFORE_METADATA = Point("create", "*.metadata.json*")


class Paused:
    """A running neve that stops at each matching call until it is told to go on."""

    def __init__(self, process: subprocess.Popen, channel: socket.socket):
        self.process = process
        self._channel = channel
        self.call = self._next_call()
        assert self.call, f"neve never reached the pause: {self.finish(expect=None)}"

    def _next_call(self) -> str:
        return self._channel.recv(8192).decode()

    def advance(self) -> bool:
        """Lets neve run to the next matching call, which `call` then names. False if it ended instead."""
        self._channel.send(b".")
        self.call = self._next_call()
        return bool(self.call)

    def finish(self, expect: int | set[int] | None = OK) -> Result:
        """Lets neve run to its end without further pauses."""
        self._channel.close()
        return finish(self.process, expect)


class Shim:
    def __init__(self, folder: Path):
        self.library = folder / "shim.so"
        flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror", "-pthread"]
        subprocess.run(["cc", *flags, "-o", self.library, SOURCE, "-ldl"], check=True)

    def _preloaded(self, neve: Neve, point: Point, **variables: str) -> Neve:
        return neve.with_environment(
            LD_PRELOAD=str(self.library), SHIM_CALLS=point.calls, SHIM_PATH=point.path, **variables
        )

    def failing(self, neve: Neve, point: Point, errno: int) -> Neve:
        return self._preloaded(neve, point, SHIM_ERRNO=str(errno))

    @contextmanager
    def paused(self, neve: Neve, point: Point, *arguments: object) -> Iterator[Paused]:
        """Starts neve with JSON output, and enters the block once it has stopped before the first matching call."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.settimeout(TIMEOUT_SECONDS)
        with theirs:
            preloaded = self._preloaded(neve, point, SHIM_SOCKET=str(theirs.fileno()))
            process = preloaded.start(*arguments, "--format", "json", pass_fds=[theirs.fileno()])
        with ours, process:
            try:
                yield Paused(process, ours)
            finally:
                process.kill()
