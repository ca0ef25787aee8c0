"""Child processes that log to a file and cannot outlive us."""

import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)

# The death signal fires when the forking *thread* ends, so fork from one that lasts as long as the interpreter.
_forker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sandbox-forker")


class SandboxError(Exception):
    pass


def environment(home: Path, **extra: str) -> dict[str, str]:
    """Returns the environment for a child process.

    It is built from nothing, so that no child sees the user's kubeconfig, cluster address or proxy.
    """
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), **extra}


def wait_until(condition: Callable[[], object], what: str, timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise SandboxError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)


class Process:
    """One command, which can be started and stopped any number of times."""

    def __init__(
        self,
        argv: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str],
        ready: Callable[[], bool] = lambda: True,
    ) -> None:
        self.argv = list(argv)
        self.log = log
        self.env = dict(env)
        self.ready = ready
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        return self._started().pid

    @property
    def logs(self) -> str:
        """The output of every run so far."""
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def start(self, *, wait: bool = True) -> None:
        if not self.running:
            self._child = _forker.submit(self._spawn).result()
        if wait:
            self.wait_ready()

    def wait_ready(self, timeout: float = 120) -> None:
        try:
            wait_until(self._alive_and_ready, "it to be ready", timeout)
        except SandboxError as error:
            tail = "\n".join(self.logs.splitlines()[-30:])
            raise SandboxError(f"{self.log.stem}: {error}\n{tail}") from None

    def stop(self, timeout: float = 15) -> int:
        """Sends SIGTERM, and returns the exit status: -9 if it had to be killed."""
        self.send(signal.SIGTERM)
        try:
            return self.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            return self.wait()

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def send(self, number: int) -> None:
        self._started().send_signal(number)

    def wait(self, timeout: float | None = None) -> int:
        return self._started().wait(timeout)

    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise SandboxError(f"{self.log.stem} was never started")
        return self._child

    def _alive_and_ready(self) -> bool:
        if not self.running:
            raise SandboxError(f"exited with status {self.wait()}")
        return self.ready()

    def _spawn(self) -> subprocess.Popen[bytes]:
        parent, prctl = os.getpid(), _libc.prctl

        def die_with_parent() -> None:
            prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            if os.getppid() != parent:  # it died before the line above
                os._exit(1)

        with self.log.open("ab") as log:
            return subprocess.Popen(
                self.argv,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop the children in order
                preexec_fn=die_with_parent,
            )
