"""The baseline, for `kopf run`: default settings, and handlers that only count. It says when it has seen everything."""

import json
import os
from pathlib import Path
from typing import Any

import kopf

unseen: dict[str, int] = json.loads(os.environ["EXPECTED_OBJECTS"])
done = Path(os.environ["DONE_FILE"])


async def count(resource: kopf.Resource, **_: Any) -> None:
    unseen[resource.plural] -= 1
    if not any(unseen.values()):
        done.touch()  # noqa: ASYNC240


for plural in unseen:
    kopf.on.event(plural, id=plural)(count)
