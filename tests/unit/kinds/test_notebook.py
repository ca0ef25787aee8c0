"""The expected values are model-derived from the source of Kubeflow's notebook controller, which was not run."""

from tests.support import builders as b
from tests.unit.kinds.support import live_pod, status, stored, template, with_metadata

NOTEBOOK = b.manifest("kubeflow.org/v1", "Notebook", "work", spec={"template": template(2)})


def test_a_notebook_has_one_pod_until_it_is_stopped():
    assert (status(NOTEBOOK)["count"], status(NOTEBOOK)["reserved"]) == (1, {"cpu": "2"})
    assert status(with_metadata(NOTEBOOK, annotations={"kubeflow-resource-stopped": ""}))["count"] == 0


def test_the_pod_of_its_stateful_set_is_its_own():
    notebook = stored(NOTEBOOK)
    stateful_set = stored(b.stateful_set("work", requests={"cpu": 2}), notebook)
    report = status(notebook, stateful_set, live_pod("work-0", stateful_set, {}, cpu=2), b.quota(hard={"cpu": 2}))
    assert (report["verdict"], report["count"], report["live"]["pods"]) == ("Ok", 1, 1)
