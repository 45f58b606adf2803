"""Watching a cluster that Karpenter runs, taking it over, and changing leaders."""

import os
import re
import signal
import subprocess

import chart
from harness import condition, is_ready, wait_for
from karpenter_fleet import POOL_STAMP, PROFILE, KarpenterFleet
from workloads import deployment, node_class, node_pool


def run_web(sandbox, replicas, cpu, running):
    sandbox.apply(deployment("web", replicas, cpu, pool="default"))
    wait_for(lambda: len(sandbox.running_pods("app=web")) == running, f"{running} pods")


def series(text, name):
    """The values of one metric, by their labels."""
    return {
        labels: float(value) for labels, value in re.findall(rf"(?m)^{name}{{(.*)}} (.*)$", text)
    }


def refusals(sandbox):
    text = sandbox.kubectl("get", "--raw", "/metrics").stdout
    attempts = series(text, "authorization_attempts_total")
    return sum(count for labels, count in attempts.items() if labels != 'result="allowed"')


def versions(sandbox):
    kinds = ("nodeclaims", "nodepools", "ec2nodeclasses", "pods")
    return [each["metadata"]["resourceVersion"] for kind in kinds for each in sandbox.get(kind)]


def test_a_dry_run_needs_only_to_read(start_sandbox):
    sandbox = start_sandbox(no_controller=True, iam_flags=["--dry-run"])
    release = chart.install(sandbox, {"dryRun": True, "settings": {"clusterName": "demo"}})
    # Its own pod would wait for a node too.
    release.kubectl("scale", "deployment", "--all", "--replicas=0")
    KarpenterFleet(sandbox, 4)
    run_web(sandbox, 4, "400m", running=4)
    sandbox.apply(deployment("large", 1, "1800m", pool="default"))
    wait_for(
        lambda: any(
            condition(p, "PodScheduled") for p in sandbox.get("pods", selector="app=large")
        ),
        "the pod that does not fit",
    )
    before = versions(sandbox), refusals(sandbox)

    release.start({"INTERRUPTION_QUEUE": "demo"})
    wait_for(
        lambda: series(sandbox.metrics(), "tenon_dry_run_cost").get('fleet="current"'), "a bill"
    )
    metrics = sandbox.metrics()
    cost = series(metrics, "tenon_dry_run_cost")
    assert (cost['fleet="current"'], cost['fleet="projected"']) == (4 * 0.096, 2 * 0.096)
    assert series(metrics, "tenon_dry_run_nodes") == {
        'action="launch"': 1,
        'action="remove"': 3,
        'action="drift"': 0,
    }
    sandbox.stop()

    log = sandbox.log_entries()
    assert {"would launch a node", "would disrupt nodes"} <= {line["message"] for line in log}
    assert [line for line in log if line["level"] == "ERROR"] == []
    assert (versions(sandbox), refusals(sandbox)) == before
    assert sandbox.get("lease", "karpenter-leader-election", "karpenter") is None
    assert {call["outcome"] for call in sandbox.calls()} == {"ok"}
    sandbox.down()


def test_it_takes_over_fifty_nodes_in_the_middle_of_a_launch_and_a_drain(start_sandbox):
    sandbox = start_sandbox(no_controller=True)
    fleet = KarpenterFleet(sandbox, 50)
    run_web(sandbox, 51, "1", running=50)
    midway = fleet.begin_launch()
    drained = sandbox.get("nodeclaim", "default-00007")["status"]["providerID"].split("/")[-1]
    fleet.begin_drain("default-00007")
    pods = {pod["metadata"]["uid"] for pod in sandbox.running_pods("app=web")}

    sandbox.start(controller_env={"CALM_PERIOD": "0s"})
    wait_for(lambda: sandbox.get("nodeclaim", "default-00007") is None, "the drain to end")
    wait_for(lambda: len(sandbox.running_pods("app=web")) == 51, "every pod to run")
    # A node says why it stays only once it has been checked for drift and searched.
    wait_for(
        lambda: sum(bool(condition(c, "Retained")) for c in sandbox.get("nodeclaims")) >= 49,
        "the search",
    )

    claims = sandbox.get("nodeclaims")
    states = {each["id"]: each["state"] for each in sandbox.instances(terminated=True)}
    assert [claim["metadata"]["name"] for claim in claims if condition(claim, "Drifted")] == []
    assert sandbox.get("nodeclaim", "default-midway")["status"]["providerID"].endswith(midway)
    assert states.pop(drained) == "terminated"
    assert sorted(states) == sorted(c["status"]["providerID"].split("/")[-1] for c in claims)
    assert len(states) == 51
    assert len(pods - {pod["metadata"]["uid"] for pod in sandbox.running_pods("app=web")}) == 1

    # Karpenter would find its own stamps on everything, the new node included.
    stamps = POOL_STAMP | fleet.class_stamp
    stored_class = sandbox.get("ec2nodeclass", "default")
    assert all(stamps.items() <= claim["metadata"]["annotations"].items() for claim in claims)
    assert fleet.class_stamp.items() <= stored_class["metadata"]["annotations"].items()
    assert (
        POOL_STAMP.items() <= sandbox.get("nodepool", "default")["metadata"]["annotations"].items()
    )
    assert stored_class["status"]["instanceProfile"] == PROFILE
    assert sandbox.calls("CreateInstanceProfile") == []
    assert [line for line in sandbox.log_entries() if line["level"] == "ERROR"] == []
    sandbox.down()


def test_a_leader_that_was_paused_past_its_lease_writes_nothing(start_sandbox, tmp_path):
    sandbox = start_sandbox()

    def holder():
        return sandbox.get("lease", "karpenter-leader-election", "kube-system")["spec"][
            "holderIdentity"
        ]

    ports = {"HOSTNAME": "standby", "HEALTH_PROBE_PORT": "0", "METRICS_PORT": "0"}
    with (tmp_path / "standby.log").open("w") as log:
        standby = subprocess.Popen(["tenon", "run"], env=sandbox.env | ports, stdout=log)
    try:
        sandbox.apply(node_class(), node_pool("late"))
        wait_for(lambda: is_ready(sandbox.get("nodepool", "late")), "the pool")
        os.kill(sandbox.pid(), signal.SIGSTOP)
        sandbox.apply(deployment("late"))
        wait_for(lambda: holder().startswith("standby"), "the standby to lead")
        # It wakes to a pending pod, and before it can know that the lease has gone.
        os.kill(standby.pid, signal.SIGSTOP)
        said = len(sandbox.log_entries())
        os.kill(sandbox.pid(), signal.SIGCONT)
        wait_for(lambda: "taken the leader lease" in sandbox.log(), "the old leader to end")
        assert "created nodeclaim" not in [e["message"] for e in sandbox.log_entries()[said:]]
        os.kill(standby.pid, signal.SIGCONT)
        wait_for(lambda: sandbox.running_pods("app=late"), "the pod")
        late = [
            i
            for i in sandbox.instances(terminated=True)
            if i["tags"]["karpenter.sh/nodepool"] == "late"
        ]
        assert len(late) == 1
    finally:
        standby.kill()
        standby.wait()
