"""The page of `report`, in a real browser."""

import json

import pytest

from tests.support import ROOT, builders
from tests.support.browser import DESKTOP, PHONE, chromium
from tests.support.plugin import plugin, saved

CLUSTER = ROOT / "docs" / "examples" / "cluster.yaml"
ZONE = "topology.kubernetes.io/zone"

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


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the page for some arguments. The test fails if the page logs anything or asks for anything."""
    path, events, pages = tmp_path / "page.html", [], []

    def open_page(*arguments, **options):
        result = plugin("report", "--fail-on=never", *arguments)
        assert result.status == 0, result.err
        path.write_text(result.out)
        pages.append(page := browser.new_page(**{"viewport": DESKTOP} | options))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(str(what)))
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events


def rows(page, section):
    return [" ".join(text.split()) for text in page.locator(f"#{section} tbody tr").all_inner_texts()]


def column(page, section, number):
    return page.locator(f"#{section} tbody td:nth-child({number})").all_inner_texts()


def test_the_page_has_each_section_with_what_needs_attention_first(opened):
    page = opened("-f", CLUSTER, "--group-by", "team")
    sections = page.locator("section").evaluate_all("sections => sections.map(section => section.id)")
    assert sections == ["attention", "nodes", "gpus", "quotas", "groups", "workloads"]
    assert any(row.startswith("warning research job/train NoRoom") for row in rows(page, "attention"))
    assert rows(page, "gpus") == ["1 0 10 0", "2 0 4 2", "4 0 2 2", "8 2 0 10"]
    assert "research gpus requests.nvidia.com/gpu 22 of 24 (estimated) 91%" in rows(page, "quotas")
    assert "science 2 2 16 128Gi 6 2 32 256Gi 16" in rows(page, "groups")


def test_queues_are_shown_with_their_cohort(opened):
    assert rows(opened("-f", CLUSTER.with_name("cohort.yaml")), "queues") == [
        "speech lab 1 0 1 0",
        "vision lab 3 0 0 0",
        "lab (cohort) a100 nvidia.com/gpu 15 of 20 6 waiting",
        "speech a100 nvidia.com/gpu 3 of 12 6 waiting",
        "vision a100 nvidia.com/gpu 12 of 8 4 borrowed",
    ]


def test_a_node_is_a_bar_of_its_pods_drawn_to_scale(opened):
    page = opened("-f", CLUSTER)
    groups = [" ".join(text.split()) for text in page.locator(".group > summary .name").all_inner_texts()]
    assert groups == ["cpu zone-a 2 nodes", "cpu zone-b 1 node", "gpu zone-a 1 node", "gpu zone-b 1 node"]
    node = page.locator(".node", has_text="cpu-b1")
    bar = node.get_by_role("img", name="cpu: 5.5 of 8")
    whole = bar.bounding_box()["width"]
    cores = [8 * pod.bounding_box()["width"] / whole for pod in bar.locator(".pod").all()]
    assert cores == pytest.approx([3, 2, 0.5], abs=0.1)
    node.locator("summary").click()
    assert node.locator("li").all_inner_texts()[1] == "shop/db-0 2 cpu, 16Gi memory"


def test_tables_sort_by_amount_and_filter(opened):
    page = opened("-f", CLUSTER)
    by_cpu = page.locator("#workloads").get_by_role("button", name="cpu")
    by_cpu.click()
    assert column(page, "workloads", 5) == ["32", "16", "9", "2500m", "2", "1"]
    by_cpu.press("Enter")
    assert column(page, "workloads", 5) == ["1", "2", "2500m", "9", "16", "32"]
    page.get_by_label("Filter workloads").fill("SHOP deploy")
    assert column(page, "workloads", 2) == ["deployment/web"]


def test_it_reads_in_light_and_dark_and_without_colour(opened):
    (light, light_contrast), (dark, dark_contrast) = (
        opened("-f", ROOT / "examples", color_scheme=scheme).evaluate(LOWEST_CONTRAST) for scheme in ("light", "dark")
    )
    assert dark < 0.1 < 0.9 < light and min(light_contrast, dark_contrast) >= 4.5
    page = opened("-f", ROOT / "examples")
    sign = "element => getComputedStyle(element, '::before').content"
    assert len({page.locator(f"b.{state}").first.evaluate(sign) for state in ("ok", "warning", "error")}) == 3


def test_it_is_whole_without_scripts(opened):
    assert len(rows(opened("-f", CLUSTER, java_script_enabled=False), "workloads")) == 6


def test_names_labels_and_messages_stay_text_and_fit_a_phone(opened, tmp_path):
    markup = "</title></svg></td><script>alert(1)</script><img src=x>\"'{{7*7}}&amp;"
    labels = {"pool": markup, ZONE: markup, "team": markup}
    running = builders.pod(markup, requests={"cpu": 8}, nodeName=markup, labels=labels)
    waiting = builders.pod("a" * 253, nodeSelector={"disk": markup})
    file = saved(tmp_path, builders.node(markup, labels=labels), running | {"status": {"phase": "Running"}}, waiting)
    page = opened("-f", file, "--group-by", "team", viewport=PHONE)
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    for section in ("attention", "nodes", "groups", "workloads"):
        assert markup in page.locator(f"#{section}").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_5000_nodes_are_grouped_and_each_can_be_found(opened, tmp_path):
    labels = [{"pool": f"pool-{number % 5}", ZONE: f"zone-{number % 3}"} for number in range(5000)]
    nodes = [builders.node(f"node-{number}", labels=each) for number, each in enumerate(labels)]
    busy = builders.pod("busy", requests={"cpu": 15}, nodeName="node-4321") | {"status": {"phase": "Running"}}
    (file := tmp_path / "nodes.json").write_text(json.dumps([*nodes, busy]))
    page = opened("-f", file)
    assert page.locator(".group").count() == 15 and page.locator(".node").count() == 120
    assert page.locator(".node", has_text="node-4321").count() == 1  # the fullest are the ones drawn
    assert page.locator("*").count() < 5000 and (tmp_path / "page.html").stat().st_size < 2e6
    page.get_by_label("Filter nodes").fill("node-4999")
    assert rows(page, "nodes") == ["node-4999 pool-4 zone-1 0 16 64Gi"]
