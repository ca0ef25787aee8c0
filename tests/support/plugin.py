"""Running the plugin. It never sees an ambient kubeconfig: a cluster has to be named with --kubeconfig."""

import io
import json
import os
import pty
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import yaml

from footprint.cli.main import run
from tests.support import Json

PROGRAM = Path(sys.executable).with_name("kubectl-footprint")
ISOLATED = {"KUBECONFIG": "/nonexistent/kubeconfig", "FOOTPRINT_TRACEBACK": "1"}


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def statuses(self) -> Json:
        """Of the Footprints that `inspect -o json` printed, by name."""
        return {item["metadata"]["name"]: item["status"] for item in self.json["items"] if item["kind"] == "Footprint"}

    @property
    def lines(self) -> list[str]:
        """Without their padding."""
        return [" ".join(line.split()) for line in self.out.splitlines()]


def plugin(*args: object) -> Result:
    """In this process, which is quick."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), mock.patch.dict(os.environ, ISOLATED):
        status = run([str(arg) for arg in args])
    return Result(status, out.getvalue(), err.getvalue())


def installed(*args: object, stdin: bytes = b"", program: Path = PROGRAM, **env: str) -> Result:
    command = [program, *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | ISOLATED | env, timeout=120)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def on_terminal(*args: object, columns: int, **env: str) -> str:
    """Both streams, as a terminal gets them."""
    ours, theirs = pty.openpty()
    environment = os.environ | ISOLATED | {"COLUMNS": str(columns), "TERM": "xterm", "NO_COLOR": ""} | env
    chunks = []
    with subprocess.Popen([PROGRAM, *map(str, args)], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):  # how a terminal says that it was closed
            while chunk := os.read(ours, 65536):
                chunks.append(chunk)
    os.close(ours)
    return b"".join(chunks).decode().replace("\r\n", "\n")


def uncoloured(text: str) -> str:
    return re.sub(r"\x1b\[[0-9]*m", "", text)


def saved(folder: Path, *objects: Json) -> Path:
    path = folder / f"{len(list(folder.iterdir()))}.yaml"
    path.write_text(yaml.safe_dump_all(objects, sort_keys=False))
    return path
