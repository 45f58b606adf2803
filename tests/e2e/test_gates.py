"""Static pools, overlays and buffers side by side in one cluster, and what it then exports."""

import json
import re
import socket

import pytest
import reference
from harness import condition, is_ready, wait_for
from workloads import deployment, node_class, node_pool

TYPE = "node.kubernetes.io/instance-type"
SETTINGS = {
    "FEATURE_GATES": "StaticCapacity=true,NodeOverlay=true,CapacityBuffer=true,Drift=true",
    "MEMORY_LIMIT": "1073741824",
}


def overlay(name, instance_type, **spec):
    requirements = [{"key": TYPE, "operator": "In", "values": [instance_type]}]
    return {
        "apiVersion": "karpenter.sh/v1alpha1",
        "kind": "NodeOverlay",
        "metadata": {"name": name},
        "spec": {"requirements": requirements, **spec},
    }


def buffer(name, **spec):
    return {
        "apiVersion": "autoscaling.x-k8s.io/v1beta1",
        "kind": "CapacityBuffer",
        "metadata": {"name": name},
        "spec": spec,
    }


def claims(sandbox, pool):
    return sandbox.get("nodeclaims", selector=f"karpenter.sh/nodepool={pool}")


def ready_labels(sandbox, pool, key):
    """The label of each claim, or None for one that is not Ready."""
    return [
        each["metadata"]["labels"].get(key) if is_ready(each) else None
        for each in claims(sandbox, pool)
    ]


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox(controller_env=SETTINGS)
    sandbox.apply(
        node_class(),
        overlay("deal", "c5.2xlarge", priceAdjustment="-90%"),
        overlay("fuse", "r5.xlarge", capacity={"example.com/fuse": 2}),
        node_pool("fixed", replicas=2),
        node_pool("priced", ["c5.large", "c5.2xlarge"]),
        node_pool("fuse", ["r5.large", "r5.xlarge"]),
        node_pool("spare", disruption={"consolidateAfter": "0s"}),
    )
    wait_for(lambda: all(map(is_ready, sandbox.get("nodeoverlays"))), "the overlays")
    fuse = deployment("fuse")
    fuse["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {
        "example.com/fuse": 1
    }
    sandbox.apply(
        fuse,
        deployment("priced"),
        deployment("spare", 0),
        buffer("spare", scalableRef={"kind": "Deployment", "name": "spare"}, replicas=1),
    )
    return sandbox


def test_a_static_pool_scales_and_drifts(sandbox):
    wait_for(lambda: ready_labels(sandbox, "fixed", TYPE) == ["m5.large"] * 2, "two nodes")
    sandbox.kubectl("scale", "nodepool/fixed", "--replicas=1")
    change = {"spec": {"template": {"metadata": {"labels": {"version": "two"}}}}}
    sandbox.kubectl("patch", "nodepool/fixed", "--type=merge", "-p", json.dumps(change))
    wait_for(lambda: ready_labels(sandbox, "fixed", "version") == ["two"], "one new node")


def test_ec2_launches_by_the_overlaid_price(sandbox):
    wait_for(lambda: sandbox.running_pods("app=priced"), "the pod")
    assert [claim["metadata"]["labels"][TYPE] for claim in claims(sandbox, "priced")] == [
        "c5.2xlarge"
    ]


def test_overlaid_capacity_is_launched_and_then_awaited(sandbox):
    def awaited():
        return [condition(each, "Initialized").get("reason") for each in claims(sandbox, "fuse")]

    wait_for(lambda: awaited() == ["ResourceNotRegistered"], "the node")
    (claim,) = claims(sandbox, "fuse")
    assert claim["metadata"]["labels"][TYPE] == "r5.xlarge"
    assert claim["status"]["allocatable"]["example.com/fuse"] == "2"


def test_a_pod_takes_a_buffers_room_which_is_bought_again(sandbox):
    wait_for(lambda: ready_labels(sandbox, "spare", TYPE) == ["m5.large"], "the spare node")
    (first,) = claims(sandbox, "spare")
    sandbox.kubectl("wait", "cb/spare", "--for=condition=Provisioning", "--timeout=2m")
    sandbox.kubectl("scale", "deployment/spare", "--replicas=1")
    (pod,) = wait_for(lambda: sandbox.running_pods("app=spare"), "the pod")
    assert pod["spec"]["nodeName"] == first["status"]["nodeName"]
    wait_for(lambda: len(claims(sandbox, "spare")) == 2, "new room")


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (overlay("bad", "a", price="1", priceAdjustment="+1"), "not both"),
        (overlay("bad", "a", priceAdjustment="10%"), "spec.priceAdjustment"),
        (overlay("bad", "a", priceAdjustment="-101%"), "spec.priceAdjustment"),
        (overlay("bad", "a", capacity={"cpu": 1}), "cannot be overlaid"),
        (buffer("bad", podTemplateRef={"name": "a"}), "needs replicas or limits"),
        (buffer("bad", replicas=-1), "spec.replicas"),
    ],
)
def test_a_wrong_object_is_refused_on_admission(sandbox, manifest, complaint):
    refused = sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(manifest), check=False)
    assert refused.returncode != 0 and complaint in refused.stderr


def test_a_setting_without_effect_gets_one_line(sandbox):
    ignored = [e["setting"] for e in sandbox.log_entries() if e["message"] == "ignoring a setting"]
    assert ignored == ["FEATURE_GATES Drift", "MEMORY_LIMIT"]


def test_all_that_is_exported_is_as_the_reference_says(sandbox):
    wait_for(lambda: sandbox.running_pods("app=priced"), "a pod to report on")
    listed, text = reference.metrics(), sandbox.metrics()
    families = re.split(r"^# TYPE ", text, flags=re.MULTILINE)[1:]
    names = [family.split()[0] for family in families]
    assert len(names) == len(set(names)) and "karpenter_pods_state" in names
    for family in families:
        name, kind = family.split()[:2]
        labels = set(re.findall(r'[{,](\w+)="', family)) - {"le", "quantile"}
        assert name in listed and kind == listed[name][0], name
        assert labels <= listed[name][1], name

    ours = [e for e in sandbox.get("events") if e["source"].get("component") == "karpenter"]
    transitions = {e["reason"] for e in ours if e["message"].startswith(e["reason"] + " is ")}
    assert {e["reason"] for e in ours} - transitions <= reference.event_reasons()


def test_a_scraper_that_knows_no_chunks_gets_it_all(sandbox):
    with socket.create_connection(("127.0.0.1", int(sandbox.env["METRICS_PORT"]))) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        _, body = connection.makefile(newline="").read().split("\r\n\r\n", 1)
    assert "\r" not in body and "operator_status_condition_count{" in body
