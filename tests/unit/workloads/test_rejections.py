"""Every reason for which a filter rules out a node, or doubts it, can be put into words."""

import footprint.subjects  # noqa: F401 - it brings in every filter
from footprint.scheduling.filter import Doubt, Rejection
from footprint.workloads.rejections import doubt_problems, phrase


def leaves(kind):
    return [leaf for child in kind.__subclasses__() for leaf in leaves(child)] or [kind]


def test_every_rejection_has_a_phrase_and_every_doubt_a_finding():
    kinds = leaves(Rejection)
    wordless = [
        kind.__name__
        for kind in kinds
        if (words := doubt_problems if issubclass(kind, Doubt) else phrase).dispatch(kind) is words.dispatch(object)
    ]
    assert len(kinds) > 25 and wordless == []
