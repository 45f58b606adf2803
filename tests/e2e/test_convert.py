"""`tenon convert`, and `tenon plan` on the older APIs."""

import json

import eks_guides as guides
import pytest
import yaml
from harness import run

ALPHA = yaml.safe_dump_all([guides.provisioner(), guides.node_template(instanceProfile="nodes")])
BETA = """\
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: dense}
spec:
  template:
    spec:
      nodeClassRef: {apiVersion: karpenter.k8s.aws/v1beta1, name: main}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.4xlarge]}]
      kubelet: {maxPods: 2}
  disruption: {consolidationPolicy: WhenUnderutilized, expireAfter: 48h}
---
apiVersion: karpenter.k8s.aws/v1beta1
kind: EC2NodeClass
metadata: {name: main}
spec:
  amiFamily: Bottlerocket
  role: nodes
  subnetSelectorTerms: [{tags: {tier: private}}]
  securityGroupSelectorTerms: [{name: nodes}]
"""


def convert(text, *flags, check=True):
    return run("tenon", "convert", "-f", "-", *flags, stdin=text, check=check)


def objects(text, *flags):
    return list(yaml.safe_load_all(convert(text, *flags).stdout))


def plan(text, *more):
    text = "---\n".join([text, *map(yaml.safe_dump, more)])
    return json.loads(run("tenon", "plan", "-f", "-", "-o", "json", stdin=text).stdout)


def names(converted):
    return [f"{each['kind']}/{each['metadata']['name']}" for each in converted]


def test_each_provisioner_gets_a_pool_and_a_class_and_changes_are_reported():
    other = yaml.safe_dump(guides.provisioner("gpu", kubeletConfiguration={"maxPods": 8}))
    converted = objects(f"{other}---\n{ALPHA}", "--kubernetes-version=v1.34.1")
    kinds = ("NodePool", "EC2NodeClass")
    assert names(converted) == [f"{kind}/{name}" for name in ("gpu", "default") for kind in kinds]
    assert [each["spec"].get("kubelet") for each in converted[1::2]] == [{"maxPods": 8}, None]
    assert converted[1]["spec"]["amiSelectorTerms"] == [{"alias": "al2023@latest"}]

    report = convert(ALPHA).stderr
    assert "changed: stdin:11: Provisioner default: spec.requirements: the old defaults" in report
    assert all(words in report for words in ("hop limit of 2", "drifted ones stay", "AL2 has no"))


@pytest.mark.parametrize("text", [ALPHA, BETA])
def test_the_output_is_final_and_plans_as_its_source_does(text):
    once = convert(text).stdout
    assert convert(once).stdout == once
    assert json.loads(convert(text, "-o", "json").stdout)["items"] == objects(text)
    saved_on_windows = "\ufeff" + text.replace("\n", "\r\n")
    assert convert(saved_on_windows).stdout == once

    workload = guides.unpinned("web", 5, "4")
    assert plan(text, workload)["nodes"] == plan(once, workload)["nodes"] != []


def test_plans_keep_the_old_defaults_labels_and_kubelet_settings():
    selector = {"karpenter.sh/provisioner-name": "default"}
    made = plan(ALPHA, guides.unpinned("web", 5, "4", nodeSelector=selector))
    assert not made["unschedulable"] and made["cost"] <= 1.36
    assert {node["capacityType"] for node in made["nodes"]} == {"on-demand"}
    assert len(plan(BETA, guides.unpinned("web", 6, "1"))["nodes"]) == 3
    assert plan(BETA, guides.unpinned("web", 1, "1", nodeSelector=selector))["unschedulable"]

    alone = plan(yaml.safe_dump(guides.provisioner()), guides.unpinned("web", 1, "1"))
    assert alone["nodes"] and "shared is not in the files" in " ".join(alone["notes"])


def test_a_pools_kubelet_settings_get_a_class_of_their_own():
    pool, own, shared = converted = objects(BETA)
    assert names(converted) == ["NodePool/dense", "EC2NodeClass/main-dense", "EC2NodeClass/main"]
    assert own["spec"] == shared["spec"] | {"kubelet": {"maxPods": 2}}

    annotated = yaml.safe_load(yaml.safe_dump(pool).replace("main-dense", "main"))
    key = "compatibility.karpenter.sh/v1beta1-kubelet-conversion"
    annotated["metadata"]["annotations"] = {key: '{"maxPods": 2}'}
    assert objects(yaml.safe_dump_all([annotated, shared])) == converted


def test_other_objects_and_all_text_come_through_unchanged():
    texts = ["no", "~", "", "0755", "1e3", "1:30", "2024-01-01", "a: b", " x", "#", "=", "é\x1b[2J"]
    texts += ["a\n", "a\n\n", " a\r\n\tb ", "---", "{{ x }}", "*", "a,b", "\x85", "\0"]
    data = {"keys": dict.fromkeys(texts, 1.5), "list": texts, "each": [[text] for text in texts]}
    other = {"apiVersion": "example.com/v1", "kind": "Machine", "metadata": {"name": "a"}} | data
    script = '#!/bin/bash\necho "$HOME" \\\n  done\n'
    template = guides.node_template(instanceProfile="nodes", userData=script)
    kept, node_class = objects(json.dumps([other, template]))
    assert kept == other and node_class["spec"]["userData"] == script


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "instanceProfile: nodes",
            "launchTemplate: x",
            ":33: AWSNodeTemplate shared: spec.launchT",
        ),
        ("instanceProfile: nodes", "context: x", "--aws-default-instance-profile"),
        ("  providerRef:\n    name: shared", "  providerRef: {name: x}", "x is not in the files"),
        ("ttlSecondsAfterEmpty", "ttlAfterEmpty", "spec.ttlAfterEmpty: there is no such field"),
        ("v1alpha5", "v1", "a Provisioner is read as karpenter.sh/v1alpha5"),
        ("kind: Provisioner", "kind: Provisoner", "check the spelling"),
        ("kind: NodePool", "kind: NodePools", "check the spelling"),
        ("name: default", "name: dense", "needs the name dense for its NodePool"),
    ],
)
def test_what_cannot_be_mapped_fails_with_no_output(old, new, complaint):
    done = convert(f"{ALPHA}---\n{BETA}".replace(old, new), check=False)
    assert (done.returncode, done.stdout) == (1, "") and complaint in done.stderr
