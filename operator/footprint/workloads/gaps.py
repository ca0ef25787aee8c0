"""The words for what could not be read or known."""

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Unreadable
from footprint.core.model.kind import ApiResource
from footprint.core.state import gaps
from footprint.core.state.cluster import Cluster
from footprint.kinds.releases import RENDERERS
from footprint.workloads.view import View

TOO_MUCH_WORK = Problem(Reason.TooMuchWork, "not judged in full: it takes more work than one workload may", "Unknown")

_NOTES = {
    "RunsElsewhere": "MultiKueue runs it on another cluster, whose rules and room are not seen",
    "NoNodeForDaemons": "it runs on every node and no Node is known, so the figures are for one",
    "NoFlavor": "Kueue gives it no flavor, so the nodes' taints and a flavor's labels are not counted",
}


def doubts_about(cluster: Cluster, resource: ApiResource, namespace: str = "", name: str = "") -> list[Problem]:
    """Why we may not know all objects of a kind, or the one of that name."""
    return list(map(_problem, cluster.gaps(resource, namespace, name)))


def gaps_in(view: View) -> list[Problem]:
    """What could not be read or known of a workload."""
    return list(map(_problem, view.gaps))


def why_unlisted(gap: gaps.Unlisted) -> str:
    return f"listing {gap.resource.qualified_name} is {gap.access}"


def _problem(gap: gaps.Gap) -> Problem:
    match gap:
        case Unreadable():
            return Problem(Reason.Unreadable, f"{gap.key.kind} {gap.key.name} cannot be read: {gap.message}", "Unknown")
        case gaps.UnreadableContext(obj):
            return _problem(obj)._replace(culprit=Culprit(rule=(obj.key.kind, obj.key.name)))
        case gaps.UnreadableTemplate(source, error):
            return Problem(Reason.Unreadable, f"with {source.kind} {source.name}: {error}", "Unknown")
        case gaps.UnknownKind(key) if key[:2] in RENDERERS:
            advice = f"render it with `{RENDERERS[key[:2]]}`, and inspect that"
            return Problem(Reason.NotCounted, f"what this {key.kind} deploys is not read; {advice}", "Unknown")
        case gaps.UnknownKind(key, has_pods):
            outcome = "the figures are for the pods that it has now" if has_pods else "its pods are in no figure"
            message = f"{outcome}, as {key.kind} of {key.group} is not a known kind"
            return Problem(Reason.NotCounted, f"{message}; describe it under `kinds` in the --config file", "Unknown")
        case gaps.OwnerCycle(key):
            message = f"{key.kind} {key.name} is its own owner, directly or through others; their pods are counted here"
            return Problem(Reason.OwnerCycle, message)
        case gaps.Unlisted():
            message = why_unlisted(gap)
        case gaps.TemplateMissing(source):
            message = f"{source.kind} {source.name} was not found, so its pods are not known"
        case gaps.PlanIncomplete(note):
            message = note
        case gaps.RuntimeClassUnseen(name):
            added = "the overhead and node selector that it adds"
            message = f"RuntimeClass {name} is not in the files, so {added} are not known"
        case gaps.PodsMissingFromGroup(present, size):
            message = f"only {present} of the group's {size} pods exist, and the figures leave out the rest"
        case _:
            message = _NOTES[gap]
    return Problem(Reason.IncompleteData, message, "Unknown")
