"""Fixtures for tests on a real control plane.

A module chooses what its `cluster` runs with the arguments of `running_cluster`:

    pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=standard_nodes())
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.cluster import Cluster, running_cluster  # noqa: E402
from tests.support.operator import Operator  # noqa: E402


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cluster(**options): how the module's `cluster` fixture is started")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Any:
    report = yield
    if report.failed:
        for name, value in getattr(item, "funcargs", {}).items():
            if isinstance(value, Operator):
                report.sections.append((f"Log of {name}", _tail(value)))
    return report


@pytest.fixture(scope="module")
def cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """Shared by a module. Unless marked otherwise, it is an API server with our CRDs and nothing else."""
    marker = request.node.get_closest_marker("cluster")
    with running_cluster(**(marker.kwargs if marker else {})) as started:
        yield started


@pytest.fixture
def ns(cluster: Cluster) -> Cluster:
    """The module's cluster, seen from a fresh namespace whose name is `ns.namespace`. Its objects outlive the test."""
    return cluster.new_namespace()


@pytest.fixture(scope="module")
def operator(cluster: Cluster) -> Iterator[Operator]:
    """A ready operator with default flags, shared by a module."""
    with Operator(cluster) as started:
        yield started


@pytest.fixture
def start_cluster() -> Iterator[Callable[..., Cluster]]:
    """Starts clusters that are private to one test. It takes the arguments of `running_cluster`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running_cluster(**options))


@pytest.fixture
def start_operator(start_cluster: object) -> Iterator[Callable[..., Operator]]:
    """Starts operators that end with the test, before any private cluster takes their logs with it."""
    started: list[Operator] = []

    def start(cluster: Cluster, *args: str, kubeconfig: Path | None = None, wait: bool = True) -> Operator:
        operator = Operator(cluster, *args, kubeconfig=kubeconfig)
        started.append(operator)
        operator.start(wait=wait)
        return operator

    yield start
    for operator in started:
        operator.kill()
        print(_tail(operator))  # pytest shows it if the test failed


def _tail(operator: Operator) -> str:
    return "\n".join(operator.logs.splitlines()[-100:])
