from typing import get_args

from footprint.api.common import Severity, Verdict
from footprint.api.reasons import Reason
from footprint.report.findings import MAX_OF_ONE_REASON
from generate.markdown import HEADER, table

VERDICTS = {
    "Rejected": "The next pod would be refused by the API server, or could never start. Running pods are not affected.",
    "OverQuota": "A ResourceQuota has no room for the pods that are still to be created, or Kueue holds them back.",
    "NoNodeFits": "No current node could take the next pod, even when empty.",
    "NoRoom": "Some node could take a waiting pod, but not now.",
    "Unknown": "Nothing is known to be wrong, but something could not be judged.",
    "Ok": "Nothing above holds. With no Node known, that says nothing of fit, and `Schedulable` is `Unknown`.",
}

INTRODUCTION = f"""\
# Verdicts and findings

## Verdicts

A Footprint's `status.verdict` is the first of these that holds, and `status.message` is the finding behind it.
[Figures and verdicts](concepts.md#the-verdict) says how it is reached.

{table(("Verdict", "Meaning"), ((f"`{verdict}`", VERDICTS[verdict]) for verdict in get_args(Verdict)))}

## Findings

Each report lists its findings in `status.findings`, worst first. A `reason` is stable. A `message` is for people, and
may change. At most {MAX_OF_ONE_REASON} findings of one reason are listed, and the last of them counts the rest.
A workload can be `Ok` and still have warnings.
"""


def files() -> dict[str, str]:
    reasons = sorted(Reason, key=lambda reason: reason.name)
    index = [
        (severity, ", ".join(f"[{r.name}](#{r.name.lower()})" for r in reasons if r.value.severity == severity))
        for severity in get_args(Severity)
    ]
    sections = [
        f"### {reason.name}\n\n**{reason.value.severity.capitalize()}.** {reason.value.meaning}\n\n"
        f"**Fix:** {reason.value.fix}\n"
        for reason in reasons
    ]
    return {
        "docs/findings.md": HEADER + "\n".join([INTRODUCTION, table(("Severity", "Reasons"), index), "", *sections])
    }
