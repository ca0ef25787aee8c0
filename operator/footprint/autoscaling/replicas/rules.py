"""A workload's number of replicas, where an autoscaler decides it."""

from msgspec.structs import replace

from footprint.autoscaling.replicas.records import POD_AUTOSCALER, SCALED_OBJECT, Autoscaler, target_name
from footprint.core.model import Plan, Workload
from footprint.core.state.cluster import Cluster


def autoscaler_of(cluster: Cluster, workload: Workload) -> Autoscaler | None:
    """Returns a workload's autoscaler, if it has one.

    KEDA works through a HorizontalPodAutoscaler of its own, so a ScaledObject comes first.
    """
    key, plan = workload.key, workload.plan
    if plan.own_scaling:
        return Autoscaler(key=key, target=key, minimum=plan.own_scaling[0], maximum=plan.own_scaling[1])
    for resource in (SCALED_OBJECT, POD_AUTOSCALER) if plan.pods_per_replica else ():
        if cluster.has_any(resource, key.namespace):
            for found in cluster.indexed(Autoscaler, resource, target_name(key), key.namespace):
                if not found.terminating:
                    return found
    return None


def as_autoscaled(cluster: Cluster, workload: Workload, autoscaler: Autoscaler) -> Plan:
    """The plan with the number of replicas that the workload has now, or will start with."""
    plan = workload.plan
    if plan.own_scaling:  # each replica is a workload under it
        children = cluster.ownership.children(workload.key)
        running = sum(isinstance(job, Workload) and not (job.plan.finished or job.terminating) for job in children)
        return scaled(plan, max(running, autoscaler.minimum))
    return scaled(plan, autoscaler.minimum) if plan.replicas_unset else plan


def scaled(plan: Plan, replicas: int) -> Plan:
    """The plan of a workload that can be scaled, with so many replicas."""
    counts = (pods * replicas for pods in plan.pods_per_replica)
    return replace(
        plan,
        pod_sets=tuple(replace(pod_set, count=count) for pod_set, count in zip(plan.pod_sets, counts, strict=False)),
        template_from=plan.template_from and replace(plan.template_from, count=replicas),
        rollout=plan.rollout.at_replicas(replicas) if plan.rollout and replicas else None,
        replacement=plan.replacement.at_replicas(replicas) if plan.replacement and replicas else None,
    )
