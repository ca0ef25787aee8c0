"""`diff`."""

import pytest
from markdown_it import MarkdownIt

from tests.support import builders as b
from tests.support.plugin import plugin, saved

WEB, ETL = b.deployment("web", replicas=2, requests={"cpu": 1}), b.job("etl", requests={"cpu": 2})
INVALID = b.job("invalid", requests={"cpu": 2}, limits={"cpu": 1})


@pytest.fixture
def diff(tmp_path):
    return lambda old, new, *flags: plugin("diff", saved(tmp_path, *old), saved(tmp_path, *new), *flags)


def test_added_changed_and_deleted_workloads_with_totals_that_cover_all(diff):
    same, grown = b.pod("same", requests={"cpu": 1}), b.deployment("web", replicas=5, requests={"cpu": 1})
    result = diff([WEB, ETL, same], [grown, same, b.job("new", requests={"memory": "1Gi"})], "-o", "json").json
    changes = {item["workloadRef"]["name"]: item["change"] for item in result["items"]}
    assert changes == {"web": "Changed", "etl": "Deleted", "new": "Added"}
    assert result["totals"] == {
        "before": {"workloads": 3, "pods": 4, "reserved": {"cpu": "5"}, "partial": False},
        "after": {"workloads": 3, "pods": 7, "reserved": {"cpu": "6", "memory": "1Gi"}, "partial": False},
    }


def test_only_new_findings_fail(diff):
    assert diff([WEB], [WEB, INVALID]).status == 1
    assert diff([WEB], [WEB, INVALID], "--ignore", "InvalidResources").status == 0
    assert diff([INVALID], [WEB, INVALID]).status == 0


def test_an_autoscalers_maximum_is_a_change(diff):
    old, new = ([WEB, b.pod_autoscaler("web", 2, most)] for most in (4, 100))
    assert "deployment/web Ok autoscaler's maximum 4 -> 100" in diff(old, new).lines


def test_every_new_finding_of_one_reason_is_listed(diff, tmp_path):
    context, scaled = [b.node("a", cpu=5), b.quota(hard={"requests.cpu": 7})], [WEB, b.pod_autoscaler("web", 2, 12)]
    (item,) = diff([WEB, *context], [*scaled, *context], "-o", "json").json["items"]
    assert [finding["reason"] for finding in item["newFindings"]] == ["ScaleUpBlocked"] * 2
    shown = plugin("what-if", "-f", saved(tmp_path, *scaled), "--against", saved(tmp_path, WEB, *context)).out
    assert "quota runs out at 7" in shown and "the nodes run out at 5" in shown


def test_a_rule_on_one_side_changes_the_workloads_of_that_side(diff):
    assert "deployment/web Ok -> OverQuota" in diff([WEB], [WEB, b.quota(hard={"pods": 1})]).lines
    assert "deployment/web OverQuota -> Ok" in diff([WEB, b.quota(hard={"pods": 1})], [WEB]).lines


def test_shared_context_is_applied_to_both_sides(diff, tmp_path):
    grown = b.deployment("web", replicas=5, requests={"cpu": 1})
    result = diff([WEB], [grown], "-f", saved(tmp_path, b.node("a", cpu=4)))
    assert "deployment/web 2 -> 5 2 -> 5 Ok -> NoRoom" in result.lines


def test_each_side_is_judged_as_a_whole_release(diff):
    node, large = b.node("a", cpu=3), b.job("large", requests={"cpu": 2})
    assert "[NoRoomTogether]" in diff([node, WEB], [node, WEB, large]).out
    custom = b.manifest("example.com/v1", "Widget", "w", spec={"template": ETL["spec"]["template"]})
    assert "PARTIAL TOTAL" in diff([WEB], [WEB, custom]).out


def test_old_may_be_empty_or_broken_and_new_may_not(diff):
    broken = b.deployment("web", requests={"cpu": "lots"})
    assert [diff(old, [WEB]).status for old in ([], [broken])] == [0, 0]
    assert [diff([WEB], new).status for new in ([], [broken])] == [2, 2]


def test_names_and_messages_stay_text_in_markdown(diff):
    markup = "a|`b`` <img src=x> [c](//d) @team\n# e \\|"
    odd = b.pod(markup, nodeSelector={"disk": markup})
    tokens = MarkdownIt().enable("table").parse(diff([WEB], [WEB, odd, b.node("a")], "-o", "markdown").out)
    inline = [child for token in tokens for child in token.children or ()]
    assert not [child for child in inline if "team" in child.content and child.type != "code_inline"]
    assert sum("<img src=x> [c](//d) @team" in child.content for child in inline) == 4
    assert [token.type for token in tokens].count("heading_open") == 1


def test_a_huge_change_still_fits_a_comment(diff):
    jobs = [b.job(f"j{number:0252}", nodeSelector={"disk": "x" * 400}) for number in range(200)]
    comment = diff([], [*jobs, b.node("a")], "-o", "markdown").out
    assert len(comment) < 65536 and "200 added" in comment and "And 140 more workloads." in comment
