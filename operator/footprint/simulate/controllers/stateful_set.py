"""A StatefulSet's pods, each with its ordinal and its claims."""

from footprint.core.model import Key, Pod
from footprint.simulate.controllers.base import Controller
from footprint.workloads.demands import ordinal, with_ordinal


class StatefulSetController(Controller):
    """Makes pods from the lowest ordinal up, and removes or replaces them from the highest down."""

    def prepare(self) -> None:
        assert self.group.workload is not None
        self._key, plan = self.group.workload.key, self.group.workload.plan
        self._in_order, self._ordinals = (
            plan.pod_replacement == "InOrder",
            range(plan.first_ordinal, plan.first_ordinal + self.wanted),
        )
        self._by_ordinal: dict[int, Key] = {}
        self._condemned: dict[Key, int] = {}  # pods whose ordinal it no longer wants
        self._unsettled: set[int] = set()  # ordinals whose pod is not ready, or has gone
        self._vacant: set[int] = set()  # those of them whose pod has gone
        self._old_ordinals: set[int] = set()
        self._fresh = self._ordinals.start  # it has had a pod for every ordinal below this
        self._ordinal_of: dict[Key, int] = {}

    def pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        assert pod is not None
        number = self._ordinal_of.get(pod.key)
        if number is None:
            number = self._ordinal_of[pod.key] = self._unused(ordinal(pod))
        if number not in self._ordinals:
            self._condemned[pod.key] = number
            if new is None:
                del self._condemned[pod.key]
            return
        self._by_ordinal[number] = pod.key
        is_active = new is not None and not new.terminating
        for numbers, holds in (
            (self._unsettled, not is_active or pod.key in self.unready),
            (self._vacant, new is None),
            (self._old_ordinals, pod.key in self.old),
        ):
            (numbers.add if holds else numbers.discard)(number)

    def sync(self) -> None:
        self._make_missing()
        if self._in_order and (self._unsettled or self._next_fresh() is not None):
            return
        condemned = sorted(self._condemned, key=self._condemned.__getitem__, reverse=True)
        for key in condemned[:1] if self._in_order else condemned:
            self.play.delete(self.pods[key])
        if not (self._in_order and condemned):
            self._replace_outdated()

    def _make_missing(self) -> None:
        for _ in range(1 if self._in_order else self.batch(self.wanted - len(self._by_ordinal) + len(self._vacant))):
            number = min((*self._vacant, *(each for each in [self._next_fresh()] if each is not None)), default=None)
            if number is None or (self._in_order and min(self._unsettled, default=number) < number):
                return
            pod = with_ordinal(self.successor, self._key, number)
            if not self.create(pod, name=f"{self.play.cluster.new_name()}-{number}"):
                return

    def _replace_outdated(self) -> None:
        """Deletes the highest old pod once all above it are ready, or several where `maxUnavailable` allows."""
        update = self.view.replacement
        if not self._old_ordinals or self._next_fresh() is not None:
            return
        self.play.cluster.effort.spend(len(self._old_ordinals) // 20)
        if update and update.unavailable > 1:
            leaving = sorted(self._old_ordinals, reverse=True)[: max(update.unavailable - len(self._unsettled), 0)]
        else:
            highest = max(self._old_ordinals)
            leaving = [highest] if max(self._unsettled, default=highest) <= highest else []
        for number in leaving:
            self.play.delete(self.pods[self._by_ordinal[number]])

    def _next_fresh(self) -> int | None:
        """The lowest ordinal that has not had a pod."""
        while self._fresh in self._by_ordinal:
            self._fresh += 1
        return self._fresh if self._fresh in self._ordinals else None

    def _unused(self, number: int) -> int:
        """A pod's ordinal. Pods in a file may not be named as a StatefulSet names them, and then take the free ones."""
        while number in self._by_ordinal and number not in self._vacant:
            number += 1
        return number
