"""Building the view of a top-level workload."""

from collections.abc import Hashable

from msgspec.structs import replace

from footprint.admission.index import limit_ranges_in
from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, RuntimeClass
from footprint.admission.rules import AdmissionContext
from footprint.autoscaling.replicas import handover
from footprint.autoscaling.replicas import rules as replica_rules
from footprint.core.manifest.field import InputError
from footprint.core.model import (
    NO_LABELS,
    Key,
    Object,
    Owner,
    Plan,
    Pod,
    PodSet,
    PodSpec,
    TemplateSource,
    Unreadable,
    Workload,
)
from footprint.core.model.kind import MAIN, NAMESPACE, Kind
from footprint.core.model.other import is_uncounted
from footprint.core.model.security import UNKNOWN_SECURITY
from footprint.core.rules import resize, scheduler
from footprint.core.state import gaps
from footprint.core.state.changes import workloads_in
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import NodeIndex, union
from footprint.health.index import Health
from footprint.kinds.apps import POD
from footprint.kueue import charges as kueue_charges
from footprint.kueue import queued_devices
from footprint.kueue.records import KueueWorkload
from footprint.scheduling.priority import DefaultPriorityClass
from footprint.workloads import pod_sets, shape
from footprint.workloads.disclosure import without_probes
from footprint.workloads.view import Group, View


def view_of(cluster: Cluster, key: Key) -> View | None:
    """Builds the view of a top-level workload.

    Returns None for any other key, for a workload that has finished, and in a namespace that is being deleted.
    """
    ownership = cluster.ownership
    top = ownership.members.get(key)
    if not ownership.is_top(key) or cluster.is_gone(key) or (top and not (_is_active(top) or _lingers(cluster, top))):
        return None
    # Its deletion removes the reports, and the API server refuses new ones.
    if (namespace := cluster.get(Key(*NAMESPACE.id, "", key.namespace))) and namespace.terminating:
        return None
    family = [*filter(None, [top]), *ownership.descendants(key)]
    # An owner that we only know from references lasts as long as something under it does.
    reference = next((obj.owner for obj in ownership.children(key) if _is_active(obj)), None) if top is None else None
    subject = Owner(key, top.api_version, top.uid) if top else reference
    if subject is None:
        return None

    view = View(subject)
    for obj in family:
        if isinstance(obj, Pod) and obj.trouble:
            view.troubled.append(obj)
        if isinstance(obj, Pod) and not obj.finished:
            view.pods.append(obj)
        elif isinstance(obj, KueueWorkload) and not obj.finished:
            view.kueue_workloads.append(obj)
        elif isinstance(obj, Unreadable) and not obj.finished:
            view.gaps.append(obj)
        elif isinstance(obj, Workload) and obj.create_failure and _is_active(obj):
            view.failing.append(obj)
    if top and top.owner:
        view.gaps.append(gaps.OwnerCycle(key))
    view.queue = next((obj.queue for obj in family if isinstance(obj, Workload | Pod) and obj.queue), "")

    if isinstance(top, Workload):
        plan, view.autoscaler, _ = replica_rules.scaling_of(cluster, top)
        top = top if plan is top.plan else replace(top, plan=plan)
        if not plan.pods_per_replica or plan.replicas:
            view.rollout, view.replacement = plan.rollout, plan.replacement
        view.groups = _declared_groups(cluster, view, top)
    elif not isinstance(top, Unreadable):
        view.groups = _observed_groups(cluster, view, [*filter(None, [top]), *ownership.children(key)])
    if top and is_uncounted(top) and not (top.uid and view.groups):
        view.gaps.append(gaps.UnknownKind(top.key, has_pods=bool(view.groups)))
    view.make_names_unique()
    return view if top or view.groups or view.gaps else None


def _lingers(cluster: Cluster, obj: Object) -> bool:
    return isinstance(obj, Pod) and obj.terminating and cluster.index(Health).is_stuck(obj)


def _is_active(obj: Object) -> bool:
    if is_uncounted(obj):
        return not obj.terminating
    if isinstance(obj, Workload):
        return not (obj.terminating or obj.plan.finished)
    return isinstance(obj, Pod | Unreadable) and not (obj.terminating or obj.finished)


def _declared_groups(cluster: Cluster, view: View, workload: Workload) -> list[Group]:
    kind = cluster.catalog.kinds[workload.key[:2]]
    plan = kueue_charges.as_counted(_resolve(cluster, view, workload.plan), cluster.settings.kueue)
    if plan.incomplete:
        view.gaps.append(gaps.PlanIncomplete(plan.incomplete))
    groups = [_declared_group(cluster, view, workload, pod_set, kind) for pod_set in plan.pod_sets]
    pod_sets.assign_pods(cluster, workload, plan, groups)
    if workload.remote:
        view.gaps.append("RunsElsewhere")
        for group in groups:
            group.spare(group.count)
            group.doubted = group.remote = True
    if plan.template_from and handover.takes_over_pods(cluster, workload):
        view.gaps.append(gaps.PlanIncomplete("it takes over the pods of a Deployment one by one, which is not judged"))
        groups[0].doubted = True
    if plan.counted_by == "Nodes":
        _spread_over_nodes(cluster, view, workload, groups[0])
    if plan.by_children and workload.uid:
        runs = {
            child.key: run
            for child in cluster.ownership.children(workload.key)
            if isinstance(child, Workload) and _is_active(child) and not child.plan.by_children
            for run in _declared_groups(cluster, view, child)
        }
        view.runs += pod_sets.follow_children(groups[0], runs)
    return groups


def _resolve(cluster: Cluster, view: View, plan: Plan) -> Plan:
    if reference := plan.template_from:
        cluster.tracker.read(workloads_in(view.key.namespace))
        other = cluster.get(reference.source._replace(namespace=view.key.namespace))
        if not (isinstance(other, Workload) and other.plan.pod_sets):
            view.rollout = None
            view.gaps.append(gaps.TemplateMissing(reference.source))
            return Plan()
        return replace(plan, pod_sets=(PodSet(MAIN, reference.count, other.plan.pod_sets[0].template),))
    if plan.deferred is None:
        return plan
    source = plan.deferred.source
    if cluster.catalog.resources[source[:2]].namespaced:
        source = source._replace(namespace=view.key.namespace)
    template_source = cluster.get(source)
    if not isinstance(template_source, TemplateSource):
        view.gaps.append(gaps.TemplateMissing(source))
        return Plan()
    try:
        return plan.deferred.resolve(plan.deferred.document, template_source.document)
    except InputError as error:
        view.gaps.append(gaps.UnreadableTemplate(source, str(error)))
        return Plan()


def _declared_group(cluster: Cluster, view: View, workload: Workload, pod_set: PodSet, kind: Kind) -> Group:
    settings, namespace = cluster.settings, view.key.namespace
    doubts = cluster.gaps(LIMIT_RANGE, namespace)
    runtime_class = None
    if name := pod_set.template.runtime_class:
        class_key = Key(*RUNTIME_CLASS.id, "", name)
        runtime_class = cluster.get(class_key)
        doubts += cluster.gaps(RUNTIME_CLASS, name=name)
        if not (runtime_class or doubts or cluster.knows_all(RUNTIME_CLASS)):
            doubts.append(gaps.RuntimeClassUnseen(name))
    context = AdmissionContext(
        settings.version,
        limit_ranges_in(cluster, namespace),
        runtime_class if isinstance(runtime_class, RuntimeClass) else None,
        cluster.index(DefaultPriorityClass).name,
        settings.extended_resource_toleration,
    )
    view.gaps += doubts
    figures = shape.of_template(
        _bare(pod_set.template), pod_set.charged and _bare(pod_set.charged), kind, context, settings.kueue
    )
    group = Group(
        pod_set.name,
        pod_set.count,
        _with_devices(cluster, namespace, figures),
        doubted=bool(doubts),
        workload=workload,
        pod_set=pod_set,
    )
    group.shape = without_probes(cluster, namespace, group)
    return group


def _with_devices(cluster: Cluster, namespace: str, figures: shape.Shape) -> shape.Shape:
    if not cluster.settings.kueue.device_classes:
        return figures
    return shape.with_charge(figures, queued_devices.with_devices(cluster, namespace, figures.spec, figures.charge))


def _bare(template: PodSpec) -> PodSpec:
    """A template without what changes no figure, such as its labels, so that more workloads share the work."""
    return replace(template, labels=NO_LABELS, volumes=(), service_account="", gates=(), security=UNKNOWN_SECURITY)


def _spread_over_nodes(cluster: Cluster, view: View, workload: Workload, group: Group) -> None:
    """Sets a DaemonSet's count, and the nodes that lack its pod."""
    nodes = cluster.nodes
    if not nodes:
        if not workload.uid:
            view.gaps.append("NoNodeForDaemons")
        return
    taken = nodes.set_of(pod.node or scheduler.pinned_node(pod.spec.placement) for pod in group.pods)
    kept, group.empty_nodes = daemon_nodes(nodes, workload, taken)
    group.count = (kept | group.empty_nodes).bit_count()


def daemon_nodes(nodes: NodeIndex, daemon_set: Workload, taken: NodeSet) -> tuple[NodeSet, NodeSet]:
    """The nodes that may keep a DaemonSet's pod, of those that are `taken`, and the others that should get one.

    Its controller chooses nodes by the template, before admission adds to it.
    """
    placement = daemon_set.plan.pod_sets[0].template.placement
    selected = nodes.selected_by(placement) & (nodes.bit(placement.node_name) if placement.node_name else -1)
    kept = selected & taken & ~union(nodes.untolerated(placement.tolerations, running=True).values())
    return kept, selected & ~taken & ~union(nodes.untolerated(placement.tolerations).values())


def _observed_groups(cluster: Cluster, view: View, members: list[Object]) -> list[Group]:
    """Makes groups where there is no template: of the workloads underneath, and of loose pods by what they ask for."""
    groups: list[Group] = []
    loose: dict[Hashable, Group] = {}
    for obj in filter(_is_active, members):
        if isinstance(obj, Workload) and obj.key.kind != POD.kind:
            earlier = len(view.gaps)
            declared = _declared_groups(cluster, view, obj)
            if declared and not any(group.count or group.pods for group in declared):
                del view.gaps[earlier:]  # doubts about a workload that is scaled to zero, such as an old revision
            for group in declared:
                group.name = obj.key.name if group.name == MAIN else f"{obj.key.name}-{group.name}"
                if group.count or group.pods:
                    groups.append(group)
        elif isinstance(obj, Workload | Pod):
            one = _single_pod(cluster, view, obj)
            one.name = obj.role.name if obj.role else MAIN
            spec = one.shape.spec
            # A role stands for its pods' shape, whatever their containers are called.
            details = None if obj.role else (spec.containers, spec.pod_level, one.pod_set)
            alike_by = (one.name, one.shape.held, details)
            if (group := loose.setdefault(alike_by, one)) is not one:
                group.count += 1
                group.pods += one.pods
    view.gaps += _missing_from_group(members)
    groups += sorted(loose.values(), key=lambda group: (group.name, sorted(group.shape.held.reserved.items())))
    if len(groups) == 1 and not loose:
        groups[0].name = MAIN
    return groups


def _single_pod(cluster: Cluster, view: View, pod: Pod | Workload) -> Group:
    if isinstance(pod, Workload):
        return _declared_group(cluster, view, pod, pod.plan.pod_sets[0], POD)
    held = resize.held(pod, cluster.settings.version)
    return Group(
        MAIN,
        1,
        _with_devices(cluster, pod.key.namespace, shape.of_stored(pod.spec, held, cluster.settings.kueue)),
        [pod],
    )


def _missing_from_group(members: list[Object]) -> list[gaps.Gap]:
    """Reports a pod group that lacks some of its pods.

    A failed pod counts as lacking, since Kueue holds its place for a replacement.
    """
    unfailed = (obj for obj in members if not (isinstance(obj, Pod) and obj.finished and not obj.succeeded))
    sizes = [obj.role.group_size for obj in unfailed if isinstance(obj, Pod | Workload) and obj.role]
    return [gaps.PodsMissingFromGroup(len(sizes), max(sizes))] if len(sizes) < max(sizes, default=0) else []
