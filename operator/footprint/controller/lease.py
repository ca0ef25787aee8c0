"""Leader election on a Lease. It gates only the writer, so a standby is as warm as the leader."""

import asyncio
import secrets
import socket
from contextlib import suppress
from typing import Any

import msgspec

from footprint.connection.client import ApiError, Client
from footprint.connection.decoding import decode
from footprint.controller.clock import Clock
from footprint.controller.logs import LogThrottle, log

NAME = "kube-footprint"
DURATION_SECONDS = 15
_TRUST_SECONDS = 10  # after a renewal began; the rest of the duration lets writes in flight land
_RENEW_SECONDS = 2
_POLL_SECONDS = 0.5
_TIMEOUT_SECONDS = 4


class Lease:
    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{client.connection.namespace}/leases"
        self._identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._trusted_until = 0.0
        # Expiry is judged by our own clock, from when we last saw the Lease change: clocks differ between nodes.
        self._seen_spec: Any = None
        self._seen_at = 0.0

    @property
    def is_held(self) -> bool:
        """Whether our last renewal is recent enough that nobody else can have taken over."""
        return self._clock.now() < self._trusted_until

    async def run(self) -> None:
        """Keeps trying to acquire the Lease, and then to renew it."""
        throttle, was_held = LogThrottle(), False
        while True:
            retry_after = 0.0
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    await self.acquire_or_renew()
            except (ApiError, TimeoutError) as error:
                retry_after = getattr(error, "retry_after", 0)
                if getattr(error, "status", 0) != 409 and throttle.allows("error"):
                    log.warning("cannot update the Lease", extra={"error": str(error) or "timed out"})
            if self.is_held != was_held:
                was_held = not was_held
                log.info("became the leader" if was_held else "lost the Lease", extra={"identity": self._identity})
            await self._clock.sleep(max(retry_after, _RENEW_SECONDS if was_held else _POLL_SECONDS))

    async def release(self) -> None:
        """Gives the Lease up, so that a standby can take over without waiting for the Lease to expire."""
        self._trusted_until = 0
        for _ in range(2):  # a renewal that was cancelled in flight may land in between
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    lease = await self._read()
                    if lease["spec"].get("holderIdentity") == self._identity:
                        lease["spec"]["holderIdentity"] = ""
                        await self._store(lease)
                    return

    async def acquire_or_renew(self) -> None:
        """Makes one attempt, which succeeds if the Lease is free, has expired or is ours."""
        began, lease = self._clock.now(), await self._read()
        spec = lease["spec"]
        if spec != self._seen_spec:
            self._seen_spec, self._seen_at = dict(spec), self._clock.now()
        now = self._clock.utc().strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if (holder := spec.get("holderIdentity")) != self._identity:
            self._trusted_until = 0
            if holder and self._clock.now() < self._seen_at + spec.get("leaseDurationSeconds", DURATION_SECONDS):
                return
            spec.update(holderIdentity=self._identity, acquireTime=now)
            spec["leaseTransitions"] = spec.get("leaseTransitions", -1) + 1
        spec.update(renewTime=now, leaseDurationSeconds=DURATION_SECONDS)
        await self._store(lease)
        self._trusted_until = began + _TRUST_SECONDS

    async def _read(self) -> Any:
        try:
            return {"spec": {}} | decode(await self._client.get(f"{self._collection}/{NAME}"))
        except ApiError as error:
            if error.status != 404:
                raise
        # If it was deleted under a holder, that one still trusts it for a while, so keep waiting for it.
        spec = dict(self._seen_spec or {})
        return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": NAME}, "spec": spec}

    async def _store(self, lease: Any) -> None:
        """Writes the Lease. The resourceVersion that it was read with makes this fail if anyone else came first."""
        if "resourceVersion" in lease["metadata"]:
            await self._client.write("PUT", f"{self._collection}/{NAME}", msgspec.json.encode(lease))
        else:
            await self._client.write("POST", self._collection, msgspec.json.encode(lease))
