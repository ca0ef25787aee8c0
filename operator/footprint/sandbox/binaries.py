"""Pinned programs from conda-forge, installed once into the user's cache."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from footprint.sandbox.process import SandboxError

VERSIONS = {"1.34": "1.34.3", "1.33": "1.33.4", "1.32": "1.32.3"}
DEFAULT_VERSION = "1.34"
ETCD = "3.4.16"
HELM = "4.2.0"
PROMETHEUS = "2.34.0"


def kubernetes(version: str = DEFAULT_VERSION) -> Path:
    """The directory that holds etcd, kubectl and the kube-* servers of a minor version."""
    if version not in VERSIONS:
        raise SandboxError(f"no Kubernetes {version} in the sandbox; choose from {', '.join(VERSIONS)}")
    release = VERSIONS[version]
    specs = [f"kubernetes-server=={release}", f"kubernetes-client=={release}", f"etcd=={ETCD}"]
    return _installed(f"kubernetes-{release}-etcd-{ETCD}", specs)


def kubectl(version: str = DEFAULT_VERSION) -> Path:
    return kubernetes(version) / "kubectl"


def helm() -> Path:
    return _installed(f"helm-{HELM}", [f"kubernetes-helm=={HELM}"]) / "helm"


def prometheus() -> Path:
    return _installed(f"prometheus-{PROMETHEUS}", [f"prometheus=={PROMETHEUS}"]) / "prometheus"


def _installed(name: str, specs: list[str]) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kube-footprint"
    prefix = cache / name
    complete = prefix / ".complete"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
                _install(specs, prefix, cache / "downloads")
                complete.touch()
    return prefix / "bin"


def _install(specs: list[str], prefix: Path, downloads: Path) -> None:
    command = [sys.executable, "-m", "footprint.sandbox.conda_install", str(prefix), str(downloads), *specs]
    if subprocess.run(command, check=False).returncode:
        raise SandboxError(f"could not install {', '.join(specs)} from conda-forge; the cause is above")
