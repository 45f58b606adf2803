"""Disruption under the real kube-scheduler. The cases run side by side, each in its own pool."""

import pytest
from harness import condition, wait_for
from workloads import deployment, node_class, node_pool

TYPE = "node.kubernetes.io/instance-type"
CONSOLIDATE = {"consolidateAfter": "5s"}


def claims(sandbox, pool):
    return sandbox.get("nodeclaims", selector=f"karpenter.sh/nodepool={pool}")


def types(sandbox, pool):
    return sorted(claim["metadata"]["labels"].get(TYPE, "") for claim in claims(sandbox, pool))


def pod_names(sandbox, app):
    return {pod["metadata"]["name"] for pod in sandbox.running_pods(f"app={app}")}


def evicted(sandbox, app):
    pods = [e["involvedObject"]["name"] for e in sandbox.get("events") if e["reason"] == "Evicted"]
    return {name for name in pods if name.startswith(f"{app}-")}


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox()
    sizes = {"thinned": 21, "oversized": 2, "drifted": 2}
    sandbox.apply(
        node_class(),
        *(node_pool(name, ["m5.2xlarge"]) for name in sizes),
        *(deployment(name, replicas) for name, replicas in sizes.items()),
    )
    wait_for(lambda: len(sandbox.running_pods()) == sum(sizes.values()), "all pods")

    # Seven pods fill a node. Those of the highest deletion cost outlive the scale-down.
    pods = sandbox.running_pods("app=thinned")
    by_node = {}
    for pod in pods:
        by_node.setdefault(pod["spec"]["nodeName"], []).append(pod["metadata"]["name"])
    kept = [
        name for names, n in zip(by_node.values(), (4, 2, 1), strict=True) for name in names[:n]
    ]
    sandbox.kubectl("annotate", "pods", *kept, "controller.kubernetes.io/pod-deletion-cost=1")
    sandbox.apply(deployment("thinned", 7))
    wait_for(lambda: pod_names(sandbox, "thinned") == set(kept), "the scale-down")

    sandbox.apply(
        node_pool("thinned", ["m5.2xlarge"], disruption=CONSOLIDATE),
        node_pool("oversized", ["m5.2xlarge", "m5.xlarge"], disruption=CONSOLIDATE),
        node_pool("drifted", ["c5.xlarge"]),
    )
    return sandbox


def test_successors_skip_the_emptier_node_that_is_next_to_go(sandbox):
    wait_for(lambda: len(claims(sandbox, "thinned")) == 1, "one node", timeout=180)
    wait_for(lambda: len(pod_names(sandbox, "thinned")) == 7, "all pods")
    assert len(evicted(sandbox, "thinned")) == 3
    name = claims(sandbox, "thinned")[0]["status"]["nodeName"]
    wait_for(lambda: not sandbox.get("node", name)["spec"].get("taints"), "the taints to go")


def test_an_oversized_node_is_replaced_and_its_successor_says_why_it_stays(sandbox):
    wait_for(lambda: types(sandbox, "oversized") == ["m5.xlarge"], "the smaller node")
    wait_for(lambda: len(pod_names(sandbox, "oversized")) == 2, "all pods")
    wait_for(
        lambda: (
            condition(claims(sandbox, "oversized")[0], "Retained").get("reason") == "RecentlyMoved"
        ),
        "the reason",
    )
    said = [e for e in sandbox.log_entries() if e["message"] == "disrupting nodes"]
    assert ("Underutilized", 2, "0.1920") in [(e["reason"], e["pods"], e["saving"]) for e in said]


def test_a_node_that_its_pool_no_longer_allows_is_replaced(sandbox):
    wait_for(lambda: types(sandbox, "drifted") == ["c5.xlarge"], "the new node")
    wait_for(lambda: len(pod_names(sandbox, "drifted")) == 2, "all pods")
    assert len(evicted(sandbox, "drifted")) == 2
