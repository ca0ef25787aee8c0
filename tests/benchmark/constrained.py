"""A cluster whose workloads have the rules that real ones have."""

from copy import deepcopy

from tests.benchmark.api import for_each, path_of
from tests.benchmark.objects import REPLICAS, ZONE, Objects
from tests.benchmark.venue import Venue
from tests.support import Json
from tests.support import builders as b

COLLECTIONS = (
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/statefulsets",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
)


class Constrained(Objects):
    """A quarter of the workloads spread over zones, and another quarter keep to one pod a node."""

    def replica_set(self, index: int) -> Json:
        replica_set = super().replica_set(index)
        app = replica_set["metadata"]["name"]
        rules = (b.spread(ZONE, app=app), b.anti_affinity(b.pod_term(app=app)), {}, {})[index % 4]
        replica_set["spec"]["template"]["spec"] |= rules
        return replica_set


class ConstrainedVenue(Venue):
    """Every fifth workload is a StatefulSet with a zonal disk for each pod. The others are Deployments."""

    async def _create_owner(self, index: int) -> Json:
        replica_set = self.objects.replica_set(index)
        top = deepcopy(replica_set)
        del top["spec"]["template"]["metadata"]["labels"]["pod-template-hash"]
        if index % 5:
            return await self.api.create(b.owned_by(replica_set, await self.api.create(top | {"kind": "Deployment"})))
        top["spec"] |= {"serviceName": "db", "volumeClaimTemplates": [b.claim("data", storageClassName="disk")]}
        stateful_set = await self.api.create(top | {"kind": "StatefulSet"})
        await for_each("volumes", range(REPLICAS), lambda ordinal: self._create_volume(stateful_set, index, ordinal))
        return stateful_set

    async def _create_volume(self, owner: Json, index: int, ordinal: int) -> None:
        name, namespace = f"data-{owner['metadata']['name']}-{ordinal}", owner["metadata"]["namespace"]
        zone = self.objects.node((index * REPLICAS + ordinal) % self.size.nodes)["metadata"]["labels"][ZONE]
        claim = b.claim(name, storageClassName="disk", volumeName=f"pv-{name}")
        claim["metadata"] |= {"namespace": namespace, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        reference = {"namespace": namespace, "name": name, "uid": (await self.api.create(claim))["metadata"]["uid"]}
        volume = await self.api.create(b.volume(f"pv-{name}", on={ZONE: zone}, claimRef=reference))
        await self.api.patch(f"{path_of(volume)}/status", {"status": {"phase": "Bound"}})

    def _pod(self, owner: Json, number: int) -> Json:
        pod = super()._pod(owner, number)
        if owner["kind"] == "StatefulSet":
            name = pod["metadata"]["name"] = f"{owner['metadata']['name']}-{number % REPLICAS}"
            own = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(number % REPLICAS)}
            pod["metadata"]["labels"] = pod["metadata"]["labels"] | own
            pod["spec"]["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}})
        return pod
