"""The fix for a misspelt ResourceClaim or ResourceClaimTemplate."""

from collections.abc import Iterator

from footprint.core.fixing import Step, Trouble
from footprint.devices.records import CLAIM_TEMPLATE, RESOURCE_CLAIM


def propose(trouble: Trouble) -> Iterator[Step]:
    for spec in trouble.pod_specs():
        for claim in spec["resourceClaims"]:
            yield from trouble.respell(claim["resourceClaimName"], RESOURCE_CLAIM)
            yield from trouble.respell(claim["resourceClaimTemplateName"], CLAIM_TEMPLATE)
