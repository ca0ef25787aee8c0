"""Whether a node autoscaler would add a node for pods that no node has room for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes.growth import Growth, NoHelp, grow, try_node
from footprint.autoscaling.nodes.karpenter import described
from footprint.autoscaling.nodes.new_nodes import NodeTemplate
from footprint.autoscaling.nodes.pools import PoolSupply, pools_of
from footprint.autoscaling.nodes.records import NODE_POOL, NODES
from footprint.core.model import Pod
from footprint.core.model.node_labels import ZONE
from footprint.core.resources import PODS, is_compute, is_gpu, show
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.scheduling import Demand, Stall
from footprint.scheduling.filter import Rejection
from footprint.scheduling.filters.anti_affinity import Avoided, Repelled
from footprint.scheduling.filters.resources import Insufficient, TooSmall
from footprint.scheduling.filters.topology_spread import Skewed
from footprint.workloads.demands import next_pod, wanted_by
from footprint.workloads.gaps import doubts_about
from footprint.workloads.rejections import phrase
from footprint.workloads.view import View

_SHORTAGES = (Reason.NoRoom, Reason.NoNodeFits, Reason.PlacementOrderMatters)
_MAX_NAMED_POOLS = 3
_SIMULATED_NODES = 6  # for pods that have rules about other pods; for the rest, one node shows what all would hold


class Prospect(NamedTuple):
    """What the node pools can do for one demand."""

    helps: bool  # all its pods get nodes
    message: str
    is_sure: bool = True
    needs_node: bool = True  # or else its pods fit the nodes that there are


def check(cluster: Cluster, view: View, problems: list[Problem]) -> list[Problem]:
    """Revises a workload's placement problems, given the nodes that the pools could add."""
    shortages = [problem for problem in problems if problem.reason in _SHORTAGES]
    if cluster.nodes and not shortages:
        return problems
    others = [problem for problem in problems if problem.reason not in _SHORTAGES]
    if doubts := doubts_about(cluster, NODE_POOL):
        return others + [
            _extended(problem, f"Karpenter may add a node, but {doubts[0].message}") for problem in shortages
        ]
    if not pools_of(cluster):
        return problems
    wanted = wanted_by(cluster, view)
    # With none wanted, the shortage is that of a template that has outgrown the nodes.
    groups = view.groups if shortages else []
    demands = [item.demand for item in wanted] or [
        Demand(next_pod(cluster, group), 1) for group in groups if group.count
    ]
    if not demands or any(map(_names_its_node, demands)):
        return problems
    found = prospects(cluster, demands, PoolSupply(cluster))
    worst = min(found, key=lambda prospect: (prospect.helps, prospect.is_sure, not prospect.needs_node))
    if not worst.helps:
        return others + [with_new_nodes(problem, worst) for problem in shortages]
    if not worst.needs_node:  # they fit today's nodes, but only if packed tightly
        return problems
    return [*others, _waiting(worst, is_pending=any(item.waiting for item in wanted))]


def placeable_with_new_nodes(cluster: Cluster, view: View) -> list[int] | None:
    """For each group, how many pods have a node or would get one as the pools grow. None where no pool is tried."""
    wanted = wanted_by(cluster, view) if pools_of(cluster) else []
    demands = [item.demand for item in wanted]
    if not demands or any(map(_names_its_node, demands)):
        return None
    results = list(zip(wanted, _grown(cluster, demands, PoolSupply(cluster)), strict=True))
    return [group.count - sum(each.missing for item, each in results if item.group is group) for group in view.groups]


def adds_node_for(cluster: Cluster, demand: Demand) -> bool:
    """Whether a pool would make a node for a pod that has none."""
    if _names_its_node(demand) or not pools_of(cluster):
        return False
    (prospect,) = prospects(cluster, [Demand(demand.pod, 1)], PoolSupply(cluster))
    return prospect.helps and prospect.is_sure and prospect.needs_node


def prospects(cluster: Cluster, demands: Sequence[Demand], supply: PoolSupply) -> list[Prospect]:
    """Returns what the node pools can do for each demand, when all are placed together."""
    return [_prospect(cluster, supply, result) for result in _grown(cluster, demands, supply)]


def _grown(cluster: Cluster, demands: Sequence[Demand], supply: PoolSupply) -> list[Growth]:
    placements = (demand.pod.spec.placement for demand in demands)
    affects_others = any(each.pod_affinity or each.anti_affinity or each.spread for each in placements)
    with cluster.fork():
        return grow(cluster, demands, supply, simulated=_SIMULATED_NODES if affects_others else 1)


def with_new_nodes(problem: Problem, prospect: Prospect) -> Problem:
    """Revises a NoRoom or NoNodeFits problem of pods that are yet to be made, given what the pools can do."""
    if prospect.helps:
        return _waiting(prospect, is_pending=False)
    if problem.verdict == "NoNodeFits":  # it was never meant for today's nodes, so the pools' obstacle is the news
        return problem._replace(message=f"{prospect.message}; as for the nodes that there are, {problem.message}")
    return _extended(problem, prospect.message)


def _waiting(prospect: Prospect, *, is_pending: bool) -> Problem:
    """Returns the problem of pods that wait for a new node.

    Pods that are pending have no room until the node really comes, which it may never do.
    """
    if not prospect.is_sure:
        return Problem(Reason.NewNodeUnsure, prospect.message, "Unknown")
    return Problem(Reason.WaitsForNewNode, prospect.message, "NoRoom" if is_pending else "Ok")


def _extended(problem: Problem, clause: str) -> Problem:
    return problem._replace(message=f"{problem.message}; {clause}")


def _names_its_node(demand: Demand) -> bool:
    placement = demand.pod.spec.placement
    return bool(demand.one_on_each or placement.node_name or scheduler.pinned_node(placement))


def _prospect(cluster: Cluster, supply: PoolSupply, result: Growth) -> Prospect:
    if result.missing and (chance := _last_chance(supply, result)):
        return Prospect(True, f"waits for a new node from pool {chance}", is_sure=False)
    if result.missing:
        reasons = list(_obstacles(supply, result))
        more = f"; and {len(reasons) - _MAX_NAMED_POOLS} more pools" if len(reasons) > _MAX_NAMED_POOLS else ""
        lead = "no pool can add enough nodes" if result.added else "no pool can add a node for it"
        return Prospect(False, f"{lead}: {'; '.join(reasons[:_MAX_NAMED_POOLS])}{more}")
    if not result.added:
        return Prospect(True, "waits for a new node", needs_node=False)
    templates = [template for template, _ in result.added]
    used = list(dict.fromkeys(template.pool.key.name for template in templates if template.pool))
    rivals = _rivals(cluster, supply, result, used)
    is_open = rivals or any(_may_pass_limit(supply, template) for template in templates)
    pools = (" or " if is_open else " and ").join(used + rivals)
    least_sure = max(templates, key=lambda template: (bool(template.doubtful), template.is_assumed))
    assumption = _assumption(cluster, least_sure, result.demand.pod)
    return Prospect(True, f"waits for a new node from pool {pools}{assumption}", not least_sure.doubtful)


def _rivals(cluster: Cluster, supply: PoolSupply, result: Growth, used: list[str]) -> list[str]:
    """The other pools of the config file that would do. Which one grows is up to the autoscaler's expander."""
    if all(template.pool and template.pool.chooses_sizes for template, _ in result.added):
        return []
    others = (pool for pool in supply.pools if not pool.chooses_sizes and pool.key.name not in used)
    return [
        pool.key.name
        for pool in others
        if any(
            supply.room_for(template) and try_node(cluster, template, result.demand).count
            for templates in supply.known_sizes(pool)
            for template in templates
        )
    ]


def _last_chance(supply: PoolSupply, result: Growth) -> str:
    """Names a pool that may make the missing nodes after all, and says on what that depends."""
    grown = {template.pool for template, _ in result.added}
    for template, stall in result.refusals:
        pool = template.pool
        if pool is None or not pool.chooses_sizes:
            continue
        if stall is None:
            if pool in grown and _may_pass_limit(supply, template):
                return f"{pool.key.name}, if Karpenter passes its limit of nodes, as it can within one batch"
        elif supply.may_reach_other_zones(pool):
            rejections = [item for item in stall.rejections if item.nodes & stall.among]
            if rejections and all(map(_is_by_zone, rejections)):
                return f"{pool.key.name}, if it has more zones than the cluster's nodes and its NodePool show"
    return ""


def _may_pass_limit(supply: PoolSupply, template: NodeTemplate) -> bool:
    """Whether a pool has reached a limit of nodes, which Karpenter checks only between batches."""
    pool = template.pool
    is_dynamic = pool is not None and pool.chooses_sizes and pool.replicas is None
    return is_dynamic and not supply.room_for(template) and supply.exhausted_limit(template) == NODES


def _is_by_zone(rejection: Rejection) -> bool:
    lacks_domains = isinstance(rejection, Skewed) and rejection.domains < rejection.constraint.min_domains
    return rejection.topology_key == ZONE and (lacks_domains or isinstance(rejection, Avoided | Repelled))


def _assumption(cluster: Cluster, template: NodeTemplate, pod: Pod) -> str:
    """Says what was assumed about the new node, as a clause.

    It names no node, since the nodes of an autoscaled pool come and go.
    """
    need = scheduler.need_of(pod.spec, cluster.settings.ignored_resources)
    if template.doubtful:
        return f", {template.doubtful}"
    if template.is_assumed:
        wanted = described(need.only(lambda name: name != PODS)) or "the pod"
        return f", assuming that it has an instance type with room for {wanted} beside the DaemonSets"
    if template.pool and template.pool.allocatable:
        return ""
    size = template.node.allocatable.only(lambda name: is_compute(name) or is_gpu(name)).nonzero()
    return f", assuming the size of nodes that exist: {described(size)}"


def _obstacles(supply: PoolSupply, result: Growth) -> Iterator[str]:
    """Says for each pool what rules out the node that came closest. Pools that are only full come first."""
    closest = {refusal.template.pool: refusal for refusal in sorted(result.refusals, key=_closeness)}
    for pool in sorted(supply.pools, key=lambda pool: pool not in closest or closest[pool].stall is not None):
        why = _obstacle(supply, closest[pool]) if pool in closest else supply.obstacle(pool, result.demand.pod)
        yield f"pool {pool.key.name} {why}"


def _closeness(refusal: NoHelp) -> tuple[bool, int, bool]:
    return refusal.stall is None, -len(refusal.stall.rejections) if refusal.stall else 0, refusal.template.is_assumed


def _obstacle(supply: PoolSupply, refusal: NoHelp) -> str:
    pool = refusal.template.pool
    assert pool is not None
    if refusal.stall is None and pool.replicas is not None:
        return "has a fixed number of nodes"
    if refusal.stall is None:
        name = supply.exhausted_limit(refusal.template)
        limit = show(name, pool.limits[name])
        return f"would pass its limit of {limit} {'node' if (name, limit) == (NODES, '1') else name}"
    return f"makes nodes that would not take it ({unsuitable(refusal.stall)})"


def unsuitable(stall: Stall) -> str:
    """A few words on why a new node would not take a pod."""
    rejection = next(iter(stall.rejections), None)
    if isinstance(rejection, TooSmall | Insufficient):
        beside = "" if rejection.lasting else " beside the DaemonSets"
        return f"too little {rejection.resource}{beside}"
    return phrase(rejection) if rejection else "it is tied to other nodes"
