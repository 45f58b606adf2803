"""What can be known of deploy/rafay without Rafay: its parts fit each other, and the chart."""

import re

import chart
import yaml
from harness import ROOT, run

FOLDER = ROOT / "deploy/rafay"


def expanded(name):
    return (FOLDER / name).read_text().replace("{{{ .global.Rafay.ClusterName }}}", "demo")


def test_the_blueprint_names_the_add_ons_and_they_their_files():
    addons = yaml.safe_load_all(expanded("addons.yaml"))
    used = yaml.safe_load(expanded("blueprint.yaml"))["spec"]["customAddons"]
    assert [(each["name"], each["version"]) for each in used] == [
        (each["metadata"]["name"], each["spec"]["version"]) for each in addons
    ]
    files = re.findall(r"file://(\S+)", expanded("addons.yaml"))
    assert [name for name in files if not (FOLDER / name).exists()] == ["tenon.tgz"]


def test_the_values_and_the_pool_are_sound():
    rendered = chart.render(yaml.safe_load(expanded("values.yaml")), name="tenon")
    pod = rendered["Deployment", "tenon-karpenter"]["spec"]["template"]["spec"]
    assert pod["serviceAccountName"] == "karpenter"
    assert {"name": "CLUSTER_NAME", "value": "demo"} in pod["containers"][0]["env"]
    both = expanded("values.yaml") + "---\n" + expanded("nodes.yaml")
    run("tenon", "check", "--strict", "-f", "-", stdin=both)
