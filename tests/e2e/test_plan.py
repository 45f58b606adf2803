"""The `tenon plan` program, which needs no sandbox."""

import json
import os
import pty
import subprocess

import pytest
from harness import CLEAN_ENV, ROOT, run

EXAMPLES = ROOT / "examples"
MANIFESTS = "---\n".join(path.read_text() for path in sorted(EXAMPLES.glob("*.yaml")))
PRICES = "instance_type,on_demand\nc6a.2xlarge,0.306\nr6a.large,0.1134\nm6a.8xlarge,1.3824\n"


def plan(*arguments, stdin=None):
    return json.loads(run("tenon", "plan", "-o", "json", *arguments, stdin=stdin).stdout)


def plan_of(folder, manifests, prices):
    (folder / "in.yaml").write_bytes(manifests)
    (folder / "prices.csv").write_bytes(prices)
    return plan("-f", folder / "in.yaml", "--prices", folder / "prices.csv")


def test_the_examples_get_nodes_for_every_pod():
    made = plan("-f", EXAMPLES)
    assert sum(pods["count"] for node in made["nodes"] for pods in node["pods"]) == 30
    assert made["cost"] == pytest.approx(sum(node["price"] for node in made["nodes"]))
    assert made["lowerBound"] <= made["cost"]
    assert not made["estimated"]
    assert plan("-f", "-", stdin=MANIFESTS) == made
    assert plan("-f", EXAMPLES, "--region", "eu-west-1")["estimated"]


def test_files_saved_another_way_give_the_same_plan(tmp_path):
    want = plan_of(tmp_path, MANIFESTS.encode(), PRICES.encode())
    assert want["nodes"]

    manifests = MANIFESTS.replace("500m", "0.5").replace("---\n", "---\n# Nothing.\n---\n")
    manifests = manifests.replace("matchLabels: {app: web}", "matchLabels: &web {app: web}", 1)
    manifests = manifests.replace("{app: web}\n    spec", "*web\n    spec")
    prices = "Prices for July;\n\n" + PRICES.replace(",", ";").replace("0.", "0,").replace(
        "1.", "1,"
    )
    for encoding in ("utf-8-sig", "utf-16"):
        files = (text.replace("\n", "\r\n").encode(encoding) for text in (manifests, prices))
        assert plan_of(tmp_path, *files) == want


def test_a_pod_left_over_is_no_failure():
    made = plan("-f", "-", stdin=MANIFESTS.replace("cpu: 2,", "cpu: 2000,"))
    [left] = made["unschedulable"]
    assert (left["owner"], left["count"]) == ("Deployment/default/worker", 9)
    assert "cpu" in left["reason"].lower()


@pytest.mark.parametrize(
    ("arguments", "stdin", "says"),
    [
        ([], "", "name the manifests with -f"),
        (["-f", "missing.yaml"], "", "cannot read missing.yaml"),
        (["-f", "-"], "", "stdin holds no Kubernetes object"),
        (["-f", "-"], "a: [\n", "stdin:2: "),
        (["-f", "-", "--prices", "-"], "", "only once"),
        (["-f", EXAMPLES, "--prices", "-"], PRICES + "m5.large,free", "stdin:5: on_demand"),
        (["-f", EXAMPLES, "--region", "us-east-1a"], "", "give a region"),
        (["-f", EXAMPLES, "--zones", "eu-west-1a"], "", "no zone of us-east-1"),
    ],
)
def test_bad_input_gets_one_line(arguments, stdin, says):
    done = run("tenon", "plan", *arguments, stdin=stdin, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert says in done.stderr


def test_only_a_terminal_sees_progress():
    command = ["tenon", "plan", "-f", EXAMPLES]
    assert run(*command).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(command, env=CLEAN_ENV, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"Planning 30 pods" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
