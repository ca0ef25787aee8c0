"""The API reference. Its examples are the engine's own output."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import yaml

import footprint
from footprint.api import API_VERSION
from footprint.api.crds import DEFINITIONS, Definition, crd
from footprint.library import DocumentReader
from footprint.report import bounds, pod, workload
from footprint.report.namespace import MAX_QUOTAS
from footprint.settings import Settings
from footprint.subjects import new_cluster
from generate.markdown import HEADER, table

ANNOTATIONS = {
    pod.REQUESTS: "What Kueue charges for the pod's spec.",
    pod.RESERVED: "What the scheduler holds for it, a resize included.",
    pod.LIMITS: "Its limits, summed as Kubernetes does.",
    pod.DEVICES: "Only once the claims that it has to itself are allocated: their devices, counted by DeviceClass.",
    pod.RESIZE: "Only while a resize is unfinished. It has the fields of `status.resize.pods[]`, less `pod`.",
    pod.DOWNWARD: "Only on a pod that uses `resourceFieldRef`. It has the fields of `status.podSets[].downward[]`.",
    pod.TRUNCATED: "Only if some of the others were [cut](#bounds): their names, after the prefix.",
}

PAGE = """\
# API reference

A Job of two pods, each with a limit of 4 cpu, under a LimitRange that defaults memory to 8Gi, on one 6-cpu node:

```yaml
{example}```

The operator writes three kinds in `{api_version}`, and [annotations on pods](#pod-annotations). It undoes
edits to them. Quantities are strings: cpu is exact to the millicore, and the rest are rounded up to whole units.
[Concepts](../concepts.md) says how the figures come about, and [findings](../findings.md) what to do about them.

## Queries

```sh
kubectl get fp -A --field-selector status.verdict!=Ok           # what will not run, or may not
kubectl get fp -A --field-selector status.resize.stuck=true     # stuck resizes
kubectl get fp --sort-by .status.reserved.cpu
kubectl get nfp --field-selector status.overcommitted=true
kubectl wait --for condition=Schedulable fp/job-train
```

{kinds}
## Bounds

A Footprint lists at most {workload.MAX_POD_SETS} pod sets, {workload.MAX_CONTAINERS} containers, \
{pod.MAX_DOWNWARD} Downward API values and {workload.MAX_RESIZES} resizes, and a
NamespaceFootprint {max_quotas} quotas. Totals cover everything, listed or not.

In a report or annotation of more than {whole_kib} KiB, every list keeps at most {bounds.MAX_LIST} items, \
every map {bounds.MAX_MAP} entries and every string
{bounds.MAX_STRING} characters. Maps and then lists are cut further until a report fits in {report_kib} KiB, \
or an annotation in {annotation_kib} KiB. A map
keeps cpu and memory first, then GPUs. Findings and conditions are all kept. A count above 2^63 - 1 is shown as that
number, with the finding `CountTooLarge`.

`status.truncated` names the fields that were cut.

## Pod annotations

Each is compact JSON with sorted keys. Only pods are annotated, never a controller or a template, and `--no-annotate`
turns that off.

{annotations}

A pod whose resize from 1 to 3 cpu is waiting for room:

```yaml
{annotated}```
"""


def files() -> dict[str, str]:
    page = PAGE.format(
        example=_example(),
        api_version=API_VERSION,
        kinds="\n".join(map(_kind, DEFINITIONS)),
        workload=workload,
        pod=pod,
        bounds=bounds,
        whole_kib=bounds.WHOLE_BYTES >> 10,
        report_kib=bounds.MAX_REPORT_BYTES >> 10,
        annotation_kib=bounds.MAX_ANNOTATION_BYTES >> 10,
        max_quotas=MAX_QUOTAS,
        annotations=table(("Annotation", "Meaning"), ((f"`{name}`", ANNOTATIONS[name]) for name in pod.ANNOTATIONS)),
        annotated=_annotated(),
    )
    return {"docs/reference/api.md": HEADER + page}


def _objects(name: str) -> list[Any]:
    return list(yaml.safe_load_all(Path(__file__).with_name(name).read_text()))


def _example() -> str:
    report = msgspec.json.decode(msgspec.json.encode(footprint.inspect(_objects("example_job.yaml"))[0]))
    return yaml.safe_dump(report, sort_keys=False, default_flow_style=None, width=116)


def _annotated() -> str:
    cluster = new_cluster(Settings())
    ((_, record),) = DocumentReader(cluster.catalog, "default").read(_objects("example_pod.yaml"))
    cluster.put(record)
    values = pod.annotations(cluster, record)
    return yaml.safe_dump(dict(values), sort_keys=False, width=999)


def _kind(definition: Definition) -> str:
    schema = crd(definition)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    scope = "Namespaced" if definition.namespaced else "Cluster-scoped"
    selectable = ", ".join(f"`{path[1:]}`" for path in definition.selectable)
    columns = ((item.name.upper(), f"`{item.path[1:]}`", "`-o wide`" * item.wide) for item in definition.columns)
    described = {name: part for name, part in schema["properties"].items() if name in ("spec", "status")}
    fields = (row for name, part in described.items() for row in _fields(part, name))
    return (
        f"## {definition.kind}\n\n{schema['description']}\n{scope}, with the short name `{definition.short_name}`.\n"
        + (f"`--field-selector` works on {selectable}.\n" if selectable else "")
        + f"\n{table(('Column', 'Field', 'Only with'), columns)}\n\n{table(('Field', 'Type', 'Meaning'), fields)}\n"
    )


def _fields(schema: dict[str, Any], path: str) -> Iterator[tuple[str, str, str]]:
    for name, field in schema.get("properties", {}).items():
        item = field.get("items", field)
        kind = "map" if "additionalProperties" in item else item["type"]
        place = f"{path}.{name}" + "[]" * (item is not field)
        yield f"`{place}`", kind, field["description"]
        yield from _fields(item, place)
