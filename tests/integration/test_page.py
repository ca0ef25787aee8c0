"""The page of `report`, in a real browser. The tests share one tab, and most share one page."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from footprint.sandbox.kueue_crds import write_kueue_crds
from tests.support import ROOT
from tests.support import builders as b
from tests.support import kueue as k
from tests.support.browser import DESKTOP, PHONE, chromium
from tests.support.plugin import plugin, saved
from tests.support.troubled import LONG_NAME, MIG, troubled_cluster, unreachable, with_pods

CLUSTER = ROOT / "docs" / "examples" / "cluster.yaml"

# The lowest contrast between any text and the page, as WCAG defines it.
LOWEST_CONTRAST = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((value) => value / 255).map((v) => (v <= 0.03928 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const page = luminance(getComputedStyle(document.body).backgroundColor);
  const texts = [...document.querySelectorAll("h1, p, a, b, td, th")].map((e) => luminance(getComputedStyle(e).color));
  return [page, Math.min(...texts.map((text) => Math.max(text, page) / Math.min(text, page)))];
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Writes the page for some arguments, once, and returns its file."""

    @cache
    def write(*arguments):
        with ThreadPoolExecutor() as pool:  # this thread has Playwright's event loop, and the plugin needs its own
            result = pool.submit(plugin, "report", "--fail-on=never", *arguments).result()
        assert result.status == 0, result.err
        (path := tmp_path_factory.mktemp("page") / "page.html").write_text(result.out)
        return path

    return write


@pytest.fixture(scope="module")
def tab(browser):
    """The tab, and whatever its pages have logged or fetched."""
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(str(what)))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    return page, events


@pytest.fixture
def opened(tab, written):
    """Opens the page for some arguments. The test fails if the page logs anything or asks for anything."""
    page, events = tab

    def open_page(*arguments, viewport=DESKTOP):
        page.set_viewport_size(viewport)
        page.emulate_media(media="screen", color_scheme="light")
        page.goto(written(*arguments).as_uri())
        return page

    events.clear()
    yield open_page
    assert not events


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    (file := tmp_path_factory.mktemp("dump") / "cluster.json").write_text(json.dumps(troubled_cluster()))
    return "-f", file


@pytest.fixture
def page(opened, troubled):
    return opened(*troubled)


def texts(page, selector):
    """The text of each element that is neither hidden nor in something closed, with a space between cells."""
    script = """elements => elements.filter((each) => each.checkVisibility())
      .map((each) => [...(each.cells ?? [each])].map((part) => part.textContent).join(" "))"""
    return [" ".join(text.split()) for text in page.locator(selector).evaluate_all(script)]


def table(name):
    return f".table[data-name='{name}']"


def rows(page, name):
    return texts(page, f"{table(name)} tbody tr")


def column(page, name, number):
    return texts(page, f"{table(name)} tbody td:nth-child({number})")


def unfold(page, text):
    page.locator("summary", has_text=text).first.click()


def attention(page):
    return " ".join(page.locator("#attention").text_content().split())


def test_the_page_has_each_section_with_what_needs_attention_first(page):
    sections = page.locator("section").evaluate_all("sections => sections.map(section => section.id)")
    assert sections == ["attention", "nodes", "gpus", "quotas", "queues", "groups", "workloads"]
    assert "science 29 4 8 14 26 102 8" in rows(page, "groups")


def test_dead_nodes_and_a_held_queue_need_attention_and_dead_gpus_are_not_free(page):
    dead = texts(page, ".cause:has(h3:has-text('NodeNotReady')) .name")
    assert dead == ["node/a100-dead-0", "node/a100-dead-1"]
    assert "ClusterQueue frozen is held by its stopPolicy" in texts(page, ".case")
    assert "nvidia.com/gpu: 10 of 40 free" in texts(page, "#gpus h3")


def test_it_holds_every_finding_of_the_other_commands(page, troubled):
    reports = plugin("inspect", *troubled, "-o", "json").json["items"]
    found = [finding for report in reports for finding in report["status"]["findings"]]
    found += plugin("queues", *troubled, "-o", "json").json["findings"]
    text = page.locator("main").text_content()
    assert {finding["severity"] for finding in found} == {"error", "warning", "info"}
    messages = {finding["message"].removeprefix("it waits in ClusterQueue shared: ") for finding in found}
    assert [message for message in messages if message not in text] == []


def test_it_holds_the_warning_of_a_quota_below_the_peak(opened, tmp_path):
    services = (b.deployment(name, replicas=2, requests={"cpu": 1}) for name in ("web", "api"))
    page = opened("-f", saved(tmp_path, *services, b.quota(hard={"requests.cpu": 5}), b.node("a")))
    assert texts(page, ".case") == ["namespace/default quota/quota: requests.cpu is 5, and the peak needs 6"]


def test_there_is_no_all_clear_without_nodes_or_without_workloads(opened, tmp_path):
    words = attention(opened("-f", saved(tmp_path, b.deployment("web"))))
    assert "it was not checked whether any pod fits" in words and "No errors or warnings" not in words
    assert attention(opened("-f", CLUSTER, "-l", "team=nobody")) == "Needs attention No workload was found."
    assert "No errors or warnings" in attention(opened("-f", saved(tmp_path, b.deployment("web"), b.node("a"))))


def test_problems_are_ordered_by_impact_and_grouped_by_cause_with_queueing_apart(page):
    cases = texts(page, ".case")
    assert cases[0].startswith("NoRoom shop replicaset/checkout 0 of 12 pods running priority 100000")
    assert "InvalidResources error, 40 like this" in texts(page, ".cause h3")
    assert len(cases) < 12 and page.locator(".case", has_text="preview-").count() == 40
    assert "sweep" not in attention(page)
    assert "44 cannot run in full. Waiting in a queue: 25." in page.locator("header").inner_text()


def test_the_worst_problem_has_its_fix_in_place_of_advice(page):
    worst = page.locator(".cause").first
    assert "shop replicaset/checkout" in texts(page, ".case")[0]
    assert worst.locator(".fix").inner_text().startswith("Fix: Add 12 nodes like general-0. This is an admin")
    assert texts(page, ".case code")[0].startswith("kubectl patch replicasets.apps/preview-0 -n dev --type=json")
    assert worst.locator(".advice").count() == 0
    assert page.locator(".fix").count() <= 3 and page.locator(".advice").count()


def test_the_headline_is_by_pool_and_by_kind_of_device(page):
    tiles = texts(page, ".tile")
    assert tiles[0] == "general 31 nodes cpu 380.94 of 496 76%"
    assert tiles[1] == "a100 5 nodes 2 not ready nvidia.com/gpu 14 of 24 58%"
    assert tiles[-2:] == [
        "nvidia.com/gpu 16 more out of service 14 of 24 58%",
        f"{MIG} 0 of 56 0%",
    ]


def test_one_control_narrows_every_section_and_the_address_keeps_it(page):
    page.get_by_label("Show").select_option("team=science")
    page.get_by_role("link", name="Workloads").click()
    page.wait_for_url("**#show=team=science")
    page.reload()
    assert page.get_by_label("Show").input_value() == "team=science"
    assert texts(page, ".case .name") == ["node/a100-dead-0", "node/a100-dead-1", "research job/train"]
    assert texts(page, ".pool > summary b:first-child:not(.meter b)") == ["a100", "batch"]
    assert rows(page, "quota entries") == []
    assert (column(page, "queues", 1), column(page, "groups", 1)) == (["shared"], ["science"])
    assert {name.split()[0] for name in column(page, "workloads", 1)} == {"research"}
    page.get_by_label("Show").select_option("namespace=tools-2")
    assert column(page, "quota entries", 1) == ["tools-2"] and rows(page, "waiting workloads") == []
    assert texts(page, ".case") == ["ClusterQueue frozen is held by its stopPolicy"]  # it may bear on anyone
    assert "Findings about others, not shown: 47." in attention(page)
    page.goto(page.url.replace("tools-2", "gone"))
    page.wait_for_function("() => document.querySelector('select').value === 'namespace=gone'")
    assert rows(page, "workloads") == []


@pytest.mark.parametrize("flags", [("-l", "team=science"), ("-n", "research")])
def test_a_namespace_or_its_label_narrows_files(opened, flags):
    page = opened("-f", CLUSTER, *flags)
    assert texts(page, ".case .name") == ["research job/train"]
    assert column(page, "quota entries", 1) == ["research"]
    assert "shop" not in page.content() and "other pods (3)" in page.content()


def test_stranded_gpus_open_to_their_nodes_holders_and_the_command(page, troubled):
    assert rows(page, "pod sizes")[:4] == ["1 0 10 0", "2 0 4 2", "4 0 2 2", "8 1 0 10"]
    unfold(page, "Where they are")
    assert rows(page, "nodes with stranded GPUs") == ["a100-0 5 research/serve-0: 3", "a100-1 5 research/serve-1: 3"]
    (command,) = map(shlex.split, texts(page, "#gpus code"))
    assert command == ["kubectl", "footprint", "make-room", "job/train", "-n", "research", *map(str, troubled)]
    assert len(plugin(*command[2:], "-o", "json").json["evict"]) == 1


def test_a_waiting_job_has_its_place_what_is_ahead_and_who_holds_the_quota(page):
    page.get_by_label("Filter waiting workloads").fill("sweep-20")
    assert [column(page, "waiting workloads", number) for number in (3, 4, 5, 6)] == [
        ["5"],
        ["2040-01-01T13:00:00Z"],
        ["research job/sweep-24, research job/sweep-23, research job/sweep-22 and 1 other"],
        ["data-0 job/backfill, research job/embed"],
    ]
    unfold(page, "Who holds the quota")
    assert rows(page, "holders of quota")[0] == "data-0 job/backfill shared cpu 6 of flavor plain"


def test_queues_are_shown_with_their_cohort_and_a_borrower_holds_the_quota(opened):
    page = opened("-f", CLUSTER.with_name("cohort.yaml"))
    assert rows(page, "queues") == ["speech lab 1 0 1 0", "vision lab 3 0 0 0"]
    assert rows(page, "queue quotas") == [
        "lab (cohort) a100 nvidia.com/gpu 15 20 75% 6 waiting",
        "speech a100 nvidia.com/gpu 3 12 25% 6 waiting",
        "vision a100 nvidia.com/gpu 12 8 150% 4 borrowed",
    ]
    assert column(page, "waiting workloads", 6) == ["4 others"]


def test_quotas_sort_by_amount_and_those_of_0_are_out_of_the_way(page):
    assert column(page, "quota entries", 6) == ["95%", "19%", "9%", "4%", "0%"]
    used = page.locator(table("quota entries")).get_by_role("button", name="Used")
    used.click()
    used.press("Enter")
    assert column(page, "quota entries", 4) == ["100m", "500m", "1", "2", "10"]
    assert rows(page, "quotas of 0") == []
    unfold(page, "Quotas of 0")
    assert len(rows(page, "quotas of 0")) == 4


def test_the_browser_finds_and_prints_every_row(page):
    assert len(rows(page, "workloads")) == 134 and page.evaluate("find('replicaset/service-59')")
    page.goto(page.url + "#:~:text=retail%2D0/service%2D0%2D1")  # the search of Ctrl+F, which opens what is closed
    page.wait_for_selector(".pool[open] .node[open]")
    page.emulate_media(media="print")
    for selector in ("tbody tr", ".case", ".node"):
        assert len(texts(page, selector)) == page.locator(selector).count()
    assert page.locator(".scroll").evaluate_all("boxes => boxes.every((box) => box.scrollHeight <= box.clientHeight)")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_a_long_name_is_whole_with_its_verdict_in_view(opened, troubled, viewport):
    page = opened(*troubled, viewport=viewport)
    page.get_by_label("Filter workloads").fill("RECOMMEND west")
    assert rows(page, "workloads")[0].startswith(f"search-0 replicaset/{LONG_NAME}west NoNodeFits")
    for entry in (page.locator(each, has_text=f"{LONG_NAME}west") for each in ("#workloads tr", ".case")):
        entry.scroll_into_view_if_needed()
        assert entry.locator(".name").evaluate("name => name.scrollWidth <= name.clientWidth")
        for box in (entry.locator(part).bounding_box() for part in (".name", "b.error")):
            assert 0 <= box["x"] < box["x"] + box["width"] <= viewport["width"]


def test_a_pools_fullest_node_is_first_and_any_node_opens_by_keyboard(page):
    pool = page.locator(".pool").first
    pool.locator("summary").first.press("Enter")
    shares = [max(int(text[:-1]) for text in texts(node, ".meter b")) for node in pool.locator(".node").all()[:8]]
    assert shares == sorted(shares, reverse=True)
    fullest = pool.locator(".node").first
    assert "pods 2 of 2 100%" in texts(fullest, ".meter")
    fullest.locator("summary").press("Enter")
    assert texts(fullest, "p") == ["ads-0/tiny-0: 0.01 cpu ads-0/tiny-1: 0.01 cpu"]


def test_a_node_is_a_bar_of_its_pods_drawn_to_scale(opened):
    node = opened("-f", CLUSTER).locator(".node", has_text="cpu-b1")
    node.scroll_into_view_if_needed()
    bar = node.locator(".meter", has_text="cpu 5.5 of 8").locator(".bar")
    whole = bar.bounding_box()["width"]
    cores = [8 * pod.bounding_box()["width"] / whole for pod in bar.locator(".pod").all()]
    assert cores == pytest.approx([3, 2, 0.5], abs=0.1)


def test_every_node_of_a_large_cluster_with_many_pools_has_its_pods(opened, tmp_path):
    names = [f"node-{number}" for number in range(2100)]
    nodes = [b.node(name, labels={"pool": f"pool-{number % 250}"}) for number, name in enumerate(names)]
    agents = with_pods("system", b.daemon_set("agent", requests={"cpu": 1}), names)
    (file := tmp_path / "nodes.json").write_text(json.dumps([*nodes, *agents]))
    page = opened("-f", file)
    assert (page.locator(".pool").count(), page.locator(".node > p:has-text('system/agent-')").count()) == (250, 2100)
    unfold(page, "What is free on each node")
    page.get_by_label("Filter nodes").fill("node-2099")
    assert rows(page, "nodes") == ["node-2099 pool-99 109 15 64Gi"]


def test_it_reads_in_light_and_dark_and_without_colour(page):
    light, light_contrast = page.evaluate(LOWEST_CONTRAST)
    page.emulate_media(color_scheme="dark")
    dark, dark_contrast = page.evaluate(LOWEST_CONTRAST)
    assert dark < 0.1 < 0.9 < light and min(light_contrast, dark_contrast) >= 4.5
    sign = "element => getComputedStyle(element, '::before').content"
    assert len({page.locator(f"b.{state}").first.evaluate(sign) for state in ("ok", "warning", "error")}) == 3


def test_it_is_whole_without_scripts(browser, written):
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(written("-f", CLUSTER).as_uri())
        assert len(rows(page, "workloads")) == 6


def test_names_labels_and_messages_stay_text_and_fit_a_phone(opened, tmp_path):
    markup = "</title></svg></td><script>alert(1)</script><img src=x>\"'{{7*7}}&amp;"
    labels = {"pool": markup, b.ZONE: markup, "team": markup}
    running = b.pod(markup, requests={"cpu": 8}, nodeName=markup, labels=labels)
    waiting = b.pod("a" * 253, nodeSelector={"disk": markup})
    file = saved(tmp_path, b.node(markup, labels=labels), running | {"status": {"phase": "Running"}}, waiting)
    page = opened("-f", file, viewport=PHONE)
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    for section in ("attention", "nodes", "groups", "workloads"):
        assert markup in page.locator(f"#{section}").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Show").select_option(f"team={markup}")
    page.reload()
    assert column(page, "workloads", 1) == [f"default pod/{markup}"]


def test_a_live_cluster_for_an_administrator_and_for_a_tenant(opened, start_cluster, tmp_path):
    cluster = start_cluster(
        crds=[write_kueue_crds(tmp_path)], nodes=[b.node("up"), unreachable(b.node("down", gpus=8))]
    )
    cluster.apply(b.namespace("ours", labels={"team": "science"}), b.namespace("theirs"), k.flavor(), k.cluster_queue())
    for namespace, name, cpu in (("theirs", "backfill", 5), ("ours", "embed", 2)):
        job = k.job(name, cpu=cpu)
        job = cluster.create(k.with_metadata(job | {"spec": job["spec"] | {"suspend": False}}, namespace=namespace))
        cluster.create(k.with_metadata(k.local_queue(), namespace=namespace))
        cluster.create(k.admitted(k.workload(job), {"cpu": cpu}))
        pod = b.pod(f"{name}-0", requests={"cpu": cpu}, nodeName="up")
        cluster.create(b.owned_by(k.with_metadata(pod, namespace=namespace), job))
    cluster.create(k.workload(cluster.create(k.with_metadata(k.job("sweep", cpu=4), namespace="ours"))))
    administrator = ("--kubeconfig", cluster.admin_kubeconfig)

    page = opened(*administrator)
    assert texts(page, ".cause:has(h3:has-text('NodeNotReady')) .name") == ["node/down"]
    assert texts(page, "#gpus h3") == ["nvidia.com/gpu: 0 of 8 free"]
    assert rows(page, "waiting workloads")[0].startswith("ours job/sweep shared 1 ours job/embed, theirs job/backfill")
    for flags in (("-n", "ours"), ("-l", "team=science")):
        page = opened(*administrator, *flags)
        assert column(page, "workloads", 1) == ["ours job/embed", "ours job/sweep"]
        assert column(page, "waiting workloads", 6) == ["ours job/embed and 1 other"]
        assert "node/down" in attention(page) and "backfill" not in page.content()

    cluster.kubectl("create", "role", "reader", "-n", "ours", "--verb=get,list", "--resource=*.*")
    cluster.kubectl("create", "rolebinding", "reader", "-n", "ours", "--role=reader", "--user=tenant")
    page = opened(*administrator, "--as=tenant", "-n", "ours")
    assert column(page, "workloads", 1) == ["ours job/embed", "ours job/sweep"]
    assert "Not checked in full: listing nodes is forbidden" in attention(page)
    assert "No errors or warnings" not in attention(page) and "backfill" not in page.content()
