"""Objects that the API server accepts, and that are hard on whoever reads or evaluates them."""

import json
from collections.abc import Iterable

from tests.support import Json, devices
from tests.support import builders as b

UNDECODABLE = {"half-a-pair": rb'"\ud83d"', "latin-1": b'"caf\xe9"'}


def growing_stateful_set(name: str, claims: int, most: int) -> list[Json]:
    """A StatefulSet of one pod with so many claim templates, and an autoscaler that may take it to `most`."""
    templates = [{"metadata": {"name": f"data-{index}"}, "spec": b.claim("")["spec"]} for index in range(claims)]
    return [
        b.stateful_set(name, requests={"cpu": "10m"}, spec={"volumeClaimTemplates": templates}),
        b.pod_autoscaler(name, 1, most, kind="StatefulSet"),
    ]


def repelling_everything(topology_keys: Iterable[str]) -> Json:
    """Pod spec fields: for each key, a different anti-affinity term that selects every pod of every namespace."""
    selectors = (
        (key, {"matchExpressions": [{"key": f"absent-{index}", "operator": "DoesNotExist"}]})
        for index, key in enumerate(topology_keys)
    )
    return b.anti_affinity(
        *({"topologyKey": key, "labelSelector": it, "namespaceSelector": {}} for key, it in selectors)
    )


def claim_template_holding(name: str, value: bytes) -> bytes:
    """A ResourceClaimTemplate as JSON, with these very bytes among its opaque parameters."""
    config = [{"opaque": {"driver": devices.DRIVER, "parameters": {"text": "HERE"}}}]
    template = devices.claim_template(name, devices.request(devices.option()), config=config)
    return json.dumps(template).encode().replace(b'"HERE"', value)


def claim_templates_path(namespace: str) -> str:
    return f"/apis/{devices.API}/namespaces/{namespace}/resourceclaimtemplates"


def probing_job(name: str, namespace: str) -> list[Json]:
    """A suspended Job with an affinity to the pods of another namespace, and a quota that forbids its pods."""
    scope = {"matchExpressions": [{"scopeName": "CrossNamespacePodAffinity", "operator": "Exists"}]}
    term = b.pod_term(secret="yes", fields={"namespaces": [namespace]})
    return [
        b.quota("no-probes", hard={"pods": 0}, scopeSelector=scope),
        b.job(name, spec={"suspend": True}, **b.affinity(term)),
    ]
