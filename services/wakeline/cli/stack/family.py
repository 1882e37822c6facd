"""Child processes that are restarted when they die, and that never outlive their parent."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

_STOP_S = 10
_MAX_BACKOFF_S = 10.0
_STEADY_S = 30


@dataclass
class Child:
    name: str
    command: Sequence[str]
    env: Mapping[str, str]
    fds: Sequence[int] = ()
    output: IO[Any] | int = 2
    process: subprocess.Popen[bytes] | None = None
    failure: int | None = None
    """The status with which it last exited by itself."""


class Family:
    """All children share a process group with a shell that kills the group when its pipe from this process closes.

    That holds however this process ends, `kill -9` included, and it reaches the children's own children.
    """

    def __init__(self) -> None:
        self.children: list[Child] = []
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        reaper = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0"]
        self._reaper = subprocess.Popen(reaper, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0)

    def start(self, child: Child) -> None:
        self.children.append(child)
        self._launch(child)
        threading.Thread(target=self._watch, args=(child,), daemon=True).start()

    def stop(self) -> None:
        """The first child is the one that the others need, so it stops last."""
        with self._lock:
            self._stopping.set()
        _terminate(self.children[1:])
        _terminate(self.children[:1])
        self._reaper.communicate()

    def _launch(self, child: Child) -> None:
        with self._lock:
            if not self._stopping.is_set():
                child.process = subprocess.Popen(
                    child.command,
                    env=child.env,
                    stdin=subprocess.DEVNULL,
                    stdout=child.output,
                    stderr=child.output,
                    pass_fds=child.fds,
                    process_group=self._reaper.pid,
                )

    def _watch(self, child: Child) -> None:
        backoff_s = 0.1
        while child.process is not None:
            started = time.monotonic()
            status = child.process.wait()
            if self._stopping.is_set():
                return
            killed = status == -signal.SIGKILL
            if not killed:
                child.failure = status
            crashing = not killed and time.monotonic() - started < _STEADY_S
            backoff_s = min(backoff_s * 2, _MAX_BACKOFF_S) if crashing else 0.1
            if self._stopping.wait(backoff_s):
                return
            print(f"{child.name} exited with status {status}; restarting it", file=sys.stderr)
            self._launch(child)


def _terminate(children: Iterable[Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
        process.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + _STOP_S
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
