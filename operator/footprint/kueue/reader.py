"""Reading Kueue's queues and flavors, in v1beta1 and v1beta2."""

from typing import TypeVar, get_args

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_selector, read_tolerations
from footprint.core.model import Taint
from footprint.core.quantity import UNIT
from footprint.core.resources import Resources
from footprint.kueue.records import (
    AdmissionCheck,
    CheckRule,
    ClusterQueue,
    Cohort,
    FlavorQuota,
    FlavorResource,
    Fungibility,
    LocalQueue,
    PreemptionPolicy,
    PreemptionRules,
    ResourceFlavor,
    ResourceGroup,
    Topology,
    Usage,
    WorkloadPriorityClass,
)

Choice = TypeVar("Choice", bound=str)

_POLICIES: tuple[PreemptionPolicy, ...] = get_args(PreemptionPolicy)


def read_cluster_queue(obj: Field, meta: Meta) -> ClusterQueue:
    spec, status = obj["spec"], obj["status"]
    groups, quotas = _resource_groups(spec["resourceGroups"])
    checks = [CheckRule(name) for name in spec["admissionChecks"].texts()]
    for rule in spec["admissionChecksStrategy"]["admissionChecks"]:
        checks.append(CheckRule(rule["name"].required().text(), rule["onFlavors"].texts()))
    return ClusterQueue(
        **meta,
        cohort=_cohort_name(spec, meta),
        groups=groups,
        quotas=quotas,
        namespaces=read_selector(spec["namespaceSelector"]),
        strict_fifo=_choice(spec["queueingStrategy"], "BestEffortFIFO", "StrictFIFO") == "StrictFIFO",
        stopped=_is_stopped(spec),
        drains=spec["stopPolicy"].value == "HoldAndDrain",
        fungibility=_fungibility(spec["flavorFungibility"]),
        preemption=_preemption(spec["preemption"]),
        checks=tuple(checks),
        weight=_weight(spec),
        usage_based=spec["admissionScope"]["admissionMode"].text() == "UsageBasedAdmissionFairSharing",
        fair_sharing=bool(status["fairSharing"]),
        reserved=_reserved(status["flavorsReservation"]) if status["flavorsReservation"] else None,
        reserving_workloads=status["reservingWorkloads"].count(),
        pending_workloads=status["pendingWorkloads"].count(),
    )


def read_cohort(obj: Field, meta: Meta) -> Cohort:
    _, quotas = _resource_groups(obj["spec"]["resourceGroups"])
    return Cohort(**meta, parent=obj["spec"]["parentName"].text(), quotas=quotas, weight=_weight(obj["spec"]))


def read_local_queue(obj: Field, meta: Meta) -> LocalQueue:
    return LocalQueue(
        **meta,
        cluster_queue=obj["spec"]["clusterQueue"].text(),
        stopped=_is_stopped(obj["spec"]),
        drains=obj["spec"]["stopPolicy"].value == "HoldAndDrain",
    )


def read_flavor(obj: Field, meta: Meta) -> ResourceFlavor:
    spec = obj["spec"]
    taints = (Taint(item["key"].text(), item["value"].text(), item["effect"].text()) for item in spec["nodeTaints"])
    return ResourceFlavor(
        **meta,
        labels=spec["nodeLabels"].labels(),
        taints=tuple(taint for taint in taints if taint.effect != "PreferNoSchedule"),
        tolerations=read_tolerations(spec["tolerations"]),
        topology=spec["topologyName"].text(),
    )


def read_priority_class(obj: Field, meta: Meta) -> WorkloadPriorityClass:
    return WorkloadPriorityClass(**meta, value=obj["value"].integer())


def read_topology(obj: Field, meta: Meta) -> Topology:
    levels = tuple(level["nodeLabel"].required().text() for level in obj["spec"]["levels"])
    if not levels:
        raise obj["spec"]["levels"].error("at least one level is required")
    return Topology(**meta, levels=levels)


def read_admission_check(obj: Field, meta: Meta) -> AdmissionCheck:
    """Reads an AdmissionCheck.

    A stored check is inactive until its controller says otherwise. A manifest's controller is yet to see it.
    """
    active = [item["status"].value for item in obj["status"]["conditions"] if item["type"].value == "Active"]
    inactive = active != ["True"] and bool(active or meta["uid"])
    return AdmissionCheck(**meta, controller=obj["spec"]["controllerName"].text(), inactive=inactive)


def _weight(spec: Field) -> float:
    weight = spec["fairSharing"]["weight"]
    if weight and weight.quantity() < 0:
        raise weight.error("must not be negative")
    return weight.quantity() / UNIT if weight else 1.0


def _reserved(flavors: Field) -> Usage:
    return {
        FlavorResource(flavor["name"].text(), resource["name"].text()): amount
        for flavor in flavors
        for resource in flavor["resources"]
        if (amount := resource["total"].quantity())
    }


def _cohort_name(spec: Field, meta: Meta) -> str:
    own, other = ("cohort", "cohortName") if meta["api_version"].endswith("/v1beta1") else ("cohortName", "cohort")
    if spec[other] and not spec[own]:
        raise spec[other].error(f"is called `{own}` in {meta['api_version']}")
    return spec[own].text()


def _resource_groups(items: Field) -> tuple[tuple[ResourceGroup, ...], dict[FlavorResource, FlavorQuota]]:
    groups, quotas = [], {}
    for item in items:
        flavors = []
        for flavor in item["flavors"]:
            flavors.append(flavor["name"].required().text())
            for resource in flavor["resources"]:
                name = resource["name"].required().text()
                quotas[FlavorResource(flavors[-1], name)] = _quota(name, resource)
        groups.append(ResourceGroup(item["coveredResources"].texts(), tuple(flavors)))
    return tuple(groups), quotas


def _quota(name: str, resource: Field) -> FlavorQuota:
    resource.only_keys("name", "nominalQuota", "borrowingLimit", "lendingLimit")

    def amount(field: Field) -> int:
        if field.quantity() < 0:
            raise field.error("must not be negative")
        return Resources({name: field.quantity()}).to_units()[name]

    limits = (amount(resource[key]) if resource[key] else None for key in ("borrowingLimit", "lendingLimit"))
    return FlavorQuota(amount(resource["nominalQuota"].required()), *limits)


def _is_stopped(spec: Field) -> bool:
    return _choice(spec["stopPolicy"], "None", "Hold", "HoldAndDrain") != "None"


def _fungibility(field: Field) -> Fungibility:
    """Reads `flavorFungibility`. `Borrow` and `Preempt` are v1beta1's older names for `MayStopSearch`."""
    borrow = _choice(field["whenCanBorrow"], "MayStopSearch", "TryNextFlavor", "Borrow")
    preempt = _choice(field["whenCanPreempt"], "TryNextFlavor", "MayStopSearch", "Preempt")
    preference = _choice(field["preference"], "BorrowingOverPreemption", "PreemptionOverBorrowing")
    return Fungibility(borrow != "TryNextFlavor", preempt != "TryNextFlavor", preference == "PreemptionOverBorrowing")


def _preemption(field: Field) -> PreemptionRules:
    borrowing = field["borrowWithinCohort"]
    threshold = borrowing["maxPriorityThreshold"]
    return PreemptionRules(
        within_queue=_choice(field["withinClusterQueue"], *_POLICIES[:3]),
        reclaim=_choice(field["reclaimWithinCohort"], *_POLICIES[:2], _POLICIES[3]),
        while_borrowing=_choice(borrowing["policy"], "Never", "LowerPriority") != "Never",
        borrowing_threshold=threshold.integer() if threshold else None,
    )


def _choice(field: Field, *choices: Choice) -> Choice:
    """Reads one of an enumeration's values. The first is the default."""
    text = field.text() or choices[0]
    for choice in choices:
        if choice == text:
            return choice
    raise field.error(f"must be one of {', '.join(choices)}")
