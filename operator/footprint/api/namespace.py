"""NamespaceFootprint: the report on one namespace."""

from typing import Annotated

from footprint.api.common import Findings, Live, Metadata, Quantities, Truncated, Type, doc


class Defaults(Type, frozen=True):
    requests: Annotated[Quantities, doc("Given to a container with neither a request nor a limit.")]
    limits: Annotated[Quantities, doc("Given to a container with no limit.")]
    sources: Annotated[dict[str, str], doc("The LimitRange behind each value, keyed like requests.cpu.")]


class Bounds(Type, frozen=True):
    type: Annotated[str, doc("What the bounds apply to: Container or Pod.")]
    min: Annotated[Quantities, doc("The smallest request allowed.")]
    max: Annotated[Quantities, doc("The largest limit allowed.")]
    max_limit_request_ratio: Annotated[Quantities, doc("The largest limit allowed, as a multiple of the request.")]


class QuotaReport(Type, frozen=True, kw_only=True):
    name: Annotated[str, doc("The ResourceQuota's name.")]
    scopes: Annotated[tuple[str, ...], doc("The pods that it applies to. Absent where it applies to all.")] = ()
    hard: Annotated[Quantities, doc("What it allows.")]
    used: Annotated[Quantities, doc("What counts against it.")]
    headroom: Annotated[Quantities, doc("Hard less used, never below zero.")]
    estimated: Annotated[bool, doc("The quota has no status, so used is the sum of the known workloads.")] = False


class Portion(Type, frozen=True):
    workloads: Annotated[int, doc("Top-level workloads. One that has quota for only some pods counts as queued.")]
    requests: Annotated[Quantities, doc("Their part of the namespace's requests.")]
    reserved: Annotated[Quantities, doc("Their part of the namespace's reserved.")]
    devices: Annotated[dict[str, int] | None, doc("The devices that these workloads claim, by DeviceClass.")] = None


class NamespaceSummary(Type, frozen=True, kw_only=True):
    cpu: Annotated[str, doc("The cpu that the workloads reserve, less what waits in a Kueue queue.")] = ""
    memory: Annotated[str, doc("The same of memory, rounded.")] = ""
    gpu: Annotated[str, doc("The same of the GPUs of all vendors.")] = ""


class NamespaceFootprintStatus(Type, frozen=True, kw_only=True):
    workloads: Annotated[int, doc("Top-level workloads that have not finished.")]
    blocked: Annotated[
        int, doc("Those whose verdict is Rejected, OverQuota, NoNodeFits or NoRoom, less those that wait their turn.")
    ]
    not_counted: Annotated[int, doc("Those whose pods are not known. With any, the sums below are partial.")] = 0
    requests: Annotated[Quantities, doc("The sum of the workloads, as Kueue charges them.")]
    reserved: Annotated[Quantities, doc("The sum of the workloads, as the scheduler would hold them all at once.")]
    limits: Annotated[Quantities, doc("The sum of the workloads' limits.")]
    gpu: Annotated[str, doc("The GPUs of all vendors within reserved and devices.")] = ""
    devices: Annotated[
        dict[str, int] | None, doc("Claimed devices, by DeviceClass. A claim that workloads share counts once.")
    ] = None
    queued: Annotated[Portion | None, doc("What has no quota from Kueue yet. Absent where nothing uses Kueue.")] = None
    running: Annotated[Portion | None, doc("The rest: what has quota, or needs none. Present with queued.")] = None
    live: Annotated[Live, doc("The pods that exist.")]
    defaults: Annotated[Defaults | None, doc("The LimitRange defaults in force; the larger, where they conflict.")] = (
        None
    )
    bounds: Annotated[tuple[Bounds, ...], doc("The tightest bounds over all LimitRanges.")] = ()
    quotas: Annotated[tuple[QuotaReport, ...], doc("The ResourceQuotas.")] = ()
    tightest_quota: Annotated[str, doc("The quota entry closest to full. For people: do not parse it.")] = ""
    summary: Annotated[NamespaceSummary | None, doc("The columns of kubectl get. For people: do not parse them.")] = (
        None
    )
    findings: Findings
    truncated: Truncated = ()


class NamespaceFootprint(Type, frozen=True):
    """The defaults, bounds and quotas in force in one namespace, and its totals."""

    api_version: str
    kind: str
    metadata: Metadata
    status: Annotated[NamespaceFootprintStatus, doc("The namespace's figures and findings.")]
