"""`tenon run` and the CRDs when something is missing or wrong."""

import json
import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest
from harness import condition, run, wait_for
from workloads import node_class, node_pool


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    return start_sandbox(no_controller=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def controller(sandbox, **variables):
    """Runs `tenon run` by hand. Gives the process, and a function that asks its /readyz."""
    port = free_port()
    ports = {"HEALTH_PROBE_PORT": str(port), "METRICS_PORT": "0"}
    process = subprocess.Popen(
        ["tenon", "run"], env=sandbox.env | ports | variables, stdout=subprocess.PIPE, text=True
    )

    def readiness():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{port}/readyz").read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.read().decode()
        except OSError:
            return ""

    try:
        yield process, readiness
    finally:
        process.kill()
        process.communicate()


def lease_holder(sandbox):
    lease = sandbox.get("lease", "karpenter-leader-election", "kube-system")
    return lease and lease["spec"].get("holderIdentity", "").split("_")[0]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"CLUSTER_NAME": ""}, "CLUSTER_NAME"),
        ({"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_CONFIG_FILE": os.devnull}, "AWS_REGION"),
        ({"KUBECONFIG": "/no/such/file"}, "set KUBECONFIG"),
        ({"PREFERENCE_POLICY": "Maybe"}, "one of Respect, Ignore"),
        ({"FEATURE_GATES": "NodeRepair"}, "Name=true"),
    ],
)
def test_a_wrong_setting_ends_it_with_the_fix(sandbox, variables, complaint):
    done = run("tenon", "run", env=sandbox.env | variables, check=False)
    assert done.returncode == 1
    assert complaint in done.stdout + done.stderr


@pytest.mark.parametrize("flags", [[], ["--log-level=debug"]])
def test_in_a_pod_it_needs_no_command(sandbox, flags):
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBECONFIG": "/no/such/file"}
    done = run("tenon", *flags, env=sandbox.env | pod, check=False)
    assert "set KUBECONFIG" in done.stdout + done.stderr


def test_it_waits_for_an_api_server_that_is_away(sandbox, tmp_path):
    config = json.loads((sandbox.dir / "kubeconfig").read_text())
    server = config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "config").write_text(json.dumps(config))
    with controller(sandbox, KUBECONFIG=str(tmp_path / "config")) as (process, readiness):
        wait_for(lambda: f"cannot reach the API server at {server}" in readiness(), "the cause")
        assert process.poll() is None


def test_it_refuses_a_server_that_it_cannot_verify(sandbox, tmp_path):
    config = json.loads((sandbox.dir / "kubeconfig").read_text())
    config["clusters"][0]["cluster"]["tls-server-name"] = "another.example"
    (tmp_path / "config").write_text(json.dumps(config))
    with controller(sandbox, KUBECONFIG=str(tmp_path / "config")) as (_, readiness):
        wait_for(lambda: "another.example" in readiness(), "the cause")


def test_sigterm_hands_the_lease_to_a_standby(sandbox):
    with controller(sandbox, HOSTNAME="first") as (first, _):
        wait_for(lambda: lease_holder(sandbox) == "first", "the first to lead")
        with controller(sandbox, HOSTNAME="second") as (second, readiness):
            wait_for(lambda: readiness() == "ok\n", "the standby to be ready")
            first.send_signal(signal.SIGTERM)
            assert first.wait() == 0
            assert lease_holder(sandbox) != "first"
            wait_for(lambda: lease_holder(sandbox) == "second", "the second to lead")
            second.send_signal(signal.SIGTERM)
            assert second.wait() == 0
        lines = [json.loads(line) for line in first.stdout]
    assert {"level", "time", "logger", "message"} <= lines[0].keys()
    assert "stopping" in [line["message"] for line in lines]


def test_refused_aws_credentials_are_named_on_the_class(sandbox):
    sandbox.apply(node_class())
    wrong = {"AWS_SECRET_ACCESS_KEY": "wrong", "DISABLE_LEADER_ELECTION": "true"}
    with controller(sandbox, **wrong):
        wait_for(
            lambda: (
                "credentials"
                in condition(sandbox.get("ec2nodeclass", "default"), "SubnetsReady").get(
                    "message", ""
                )
            ),
            "the class to say why",
        )


def test_a_pool_gets_its_defaults(sandbox):
    pool = node_pool("defaults")
    del pool["spec"]["disruption"]
    sandbox.apply(pool)
    spec = sandbox.get("nodepool", "defaults")["spec"]
    assert spec["template"]["spec"]["expireAfter"] == "720h"
    assert spec["disruption"] == {
        "consolidateAfter": "0s",
        "consolidationPolicy": "WhenEmptyOrUnderutilized",
        "budgets": [{"nodes": "10%"}],
    }


@pytest.mark.parametrize(
    ("requirement", "spec", "complaint"),
    [
        ({"key": "kubernetes.io/hostname", "operator": "Exists"}, {}, "cannot be chosen"),
        ({"key": "karpenter.sh/nodepool", "operator": "Exists"}, {}, "is restricted"),
        ({"key": "a", "operator": "In"}, {}, "at least one value"),
        ({"key": "a", "operator": "Gte", "values": ["1", "2"]}, {}, "exactly one whole number"),
        ({"key": "a", "operator": "In", "values": ["b"], "minValues": 2}, {}, "minValues"),
        (None, {"disruption": {"budgets": [{"nodes": "101%"}]}}, "budgets[0].nodes"),
        (None, {"disruption": {"budgets": [{"schedule": "@daily"}]}}, "go together"),
        (None, {"replicas": 1, "limits": {"cpu": 1}}, "can only limit nodes"),
    ],
)
def test_a_wrong_pool_is_refused_on_admission(sandbox, requirement, spec, complaint):
    pool = node_pool("wrong", **spec)
    pool["spec"]["template"]["spec"]["requirements"] += filter(None, [requirement])
    refused = sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(pool), check=False)
    assert refused.returncode != 0 and complaint in refused.stderr


def test_it_waits_for_absent_crds_and_says_how_to_install_them(sandbox):
    sandbox.kubectl("delete", "crd", "nodeclaims.karpenter.sh")
    with controller(sandbox) as (_, readiness):
        wait_for(lambda: "install the CRDs" in readiness(), "the cause")
        sandbox.kubectl("apply", "--server-side", "--force-conflicts", "-f", "deploy/crds")
        wait_for(lambda: readiness() == "ok\n", "it to recover")
