"""The reference pages say what the program has."""

import re

import pytest
import reference
import yaml
from harness import CLEAN_ENV, ROOT, run

SOURCE = "\n".join(path.read_text() for path in sorted((ROOT / "src").rglob("*.[ch]pp")))


def test_every_setting_is_listed_with_its_default():
    entries = re.split(r"\n\s+(?=--[a-z-]+(?: |\n))", run("tenon", "run", "--help").stdout)[1:]
    defaults = {}
    for entry in entries:
        flag, default = re.match(r"--([a-z-]+)(?: [^\s\[]+ \[(\S+)\])?", entry).groups()
        variable = flag.upper().replace("-", "_")
        if f"[{variable}]" in entry:
            defaults[variable] = default
    listed = {
        name: reference.quoted(row[1])
        for row in reference.rows("settings.md", "Variable")
        for name in reference.quoted(row[0])
    }
    assert listed.keys() == defaults.keys()
    assert {
        name: value for name, value in defaults.items() if value and value not in listed[name]
    } == {}


@pytest.mark.parametrize("words", [["--log-level=loud"], ["--feature-gates=NodeOverlay"]])
def test_a_wrong_setting_is_fatal_and_named(words):
    done = run("tenon", "run", *words, env=CLEAN_ENV | {"CLUSTER_NAME": "demo"}, check=False)
    assert done.returncode == 1 and words[0].split("=")[1] in done.stderr


@pytest.mark.parametrize(
    ("command", "pages"),
    [
        ("plan", ["plan.md", "explain.md"]),
        ("explain", ["explain.md"]),
        ("top", ["explain.md"]),
        ("snapshot", ["explain.md"]),
        ("check", ["check.md"]),
        ("doctor", ["doctor.md"]),
        ("iam", ["iam.md"]),
        ("convert", ["legacy.md"]),
    ],
)
def test_every_flag_is_listed(command, pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    flags = re.findall(r"^ +(?:(-\w), +)?(--[a-z-]+)", run("tenon", command, "--help").stdout, re.M)
    missing = [
        long for short, long in flags if long not in text and f"`{short or long}" not in text
    ]
    assert missing == ["--help"]


def field_names(schema, depth):
    for name, child in schema.get("properties", {}).items() if depth else ():
        yield name
        yield from field_names(child.get("items", child), depth - 1)


@pytest.mark.parametrize(
    ("kind", "page", "depth"),
    [
        ("nodepools", "nodepool.md", 3),
        ("ec2nodeclasses", "ec2nodeclass.md", 3),
        ("openshiftec2nodeclasses", "openshift.md", 1),
        ("nodeoverlays", "capacity.md", 1),
        ("capacitybuffers", "capacity.md", 1),
    ],
)
def test_every_field_is_listed(kind, page, depth):
    crd = yaml.safe_load((ROOT / f"deploy/crds/{kind}.yaml").read_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    words = set(re.findall(r"\w+", (ROOT / "docs" / page).read_text()))
    assert set(field_names(spec, depth)) - words == set()


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_metric_is_listed():
    declared = set(re.findall(r'\bMetric \w+\{\s*"(\w+)"', SOURCE))
    assert declared == {name for name in reference.metrics() if not name.startswith("operator_")}


def test_every_event_is_listed():
    listed = reference.event_reasons()
    published = re.findall(r'\.reason = "(\w+)",\s*\.message =[^;]*?(?:\}\)|\};)', SOURCE)
    assert set(published) - listed == set()
    assert {reason for reason in listed if f'"{reason}"' not in SOURCE} == set()
