"""The names that the API server, or a controller's webhook, refuses for a workload."""

import re

from footprint.core.manifest.field import Field
from footprint.core.model import Key

MAX_LABEL = 63  # of a DNS label, and of a label's value
_MAX_NAME = 253
_MAX_CRON_JOB = 52
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def read_name_fault(obj: Field, key: Key) -> str:
    """Returns why a manifest's name is refused, or nothing. The server shortens a `generateName` by itself."""
    name = key.name if obj["metadata"]["name"].value else key.name[-MAX_LABEL:].lstrip("-.")
    most, why, is_host_name = _limit(obj["spec"], key)
    if len(name) > most:
        return f"its name has {len(name)} characters, and may have at most {most}{why and ', as '}{why}"
    if not _SUBDOMAIN.fullmatch(name):
        return "a name may have only lower-case letters, digits, - and dots, with a letter or a digit at each end"
    return "its name may have no dot, as it is part of its pods' host names" if is_host_name and "." in name else ""


def _limit(spec: Field, key: Key) -> tuple[int, str, bool]:
    """Returns the longest name for a kind, why that is, and whether it is part of a host name."""
    match key[:2]:
        case ("batch", "CronJob"):
            return _MAX_CRON_JOB, "its Jobs' names add 11 to it", False
        case ("batch", "Job") if suffix := _index_suffix(spec):
            return MAX_LABEL - len(suffix), f"its pods' host names add {suffix} to it", True
        case ("batch", "Job") if not spec["manualSelector"].flag():
            return MAX_LABEL, "it is the value of its pods' job-name label", False
        case ("apps", "StatefulSet"):
            return MAX_LABEL, "it is part of its pods' host names", True
        case ("jobset.x-k8s.io", "JobSet"):
            suffix = max(map(_replicated_suffix, spec["replicatedJobs"]), key=len, default="")
            return MAX_LABEL - len(suffix), f"the names of its Jobs and pods add {suffix} to it", True
    return _MAX_NAME, "", False


def _index_suffix(job_spec: Field, default_mode: str = "NonIndexed") -> str:
    completions = job_spec["completions"].count()
    return f"-{completions - 1}" if completions and job_spec["completionMode"].text(default_mode) == "Indexed" else ""


def _replicated_suffix(job: Field) -> str:
    index = _index_suffix(job["template"]["spec"], "Indexed")
    return f"-{job['name'].text()}-{max(job['replicas'].count(1) - 1, 0)}{index and f'{index}-xxxxx'}"
