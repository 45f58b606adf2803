"""docs/settings.md and docs/metrics.md say what the program has, no more and no less."""

import re

import pytest
import reference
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


def test_every_metric_is_listed():
    declared = set(re.findall(r'\bMetric \w+\{\s*"(\w+)"', SOURCE))
    assert declared == {name for name in reference.metrics() if not name.startswith("operator_")}


def test_every_event_is_listed():
    listed = reference.event_reasons()
    published = re.findall(r'\.reason = "(\w+)",\s*\.message =[^;]*?(?:\}\)|\};)', SOURCE)
    assert set(published) - listed == set()
    assert {reason for reason in listed if f'"{reason}"' not in SOURCE} == set()
