"""The fix for a PodDisruptionBudget that allows no eviction."""

from collections.abc import Iterator

from footprint.api.reasons import Reason
from footprint.core.fixing import Cost, Edit, Step, Trouble
from footprint.core.rules.scheduler import matches
from footprint.disruption.records import BUDGET, Budget


def propose(trouble: Trouble) -> Iterator[Step]:
    if not trouble.has(Reason.EvictionBlocked):
        return
    templates = [group.pod_set.template for group in trouble.view.groups if group.pod_set]
    for budget in trouble.cluster.objects(Budget, BUDGET, trouble.view.key.namespace):
        if any(matches(budget.selector, template.labels) for template in templates):
            key, minimum = budget.key, trouble.document(budget.key)["spec"]["minAvailable"]
            edits = (Edit(key, ("spec", "maxUnavailable"), 1), *[Edit(key, minimum.path, None)] * bool(minimum))
            yield Step(f"give PodDisruptionBudget {key.name} maxUnavailable: 1", Cost.LOOSER_RULE, edits)
