"""`tenon doctor` on a healthy installation, and then on one fault after another."""

import json
from contextlib import contextmanager

import chart
import pytest
from harness import ACCOUNT, ROOT, condition, is_ready, printed_policy, run, wait_for
from workloads import deployment, node_class, node_pool

CHECKS = "crds rbac controller credentials iam discovery queue spot-role classes pools nodes"
READS = ["get", "list"]


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    """With one Spot node. Its environment has the controller's AWS credentials."""
    sandbox = start_sandbox(iam_flags=["--interruption-queue=demo"])
    sandbox.apply(node_class(), node_pool("web", capacity=["spot"]), deployment("web"))
    wait_for(lambda: sandbox.running_pods("app=web"), "the pod")
    wait_for(lambda: all(map(is_ready, sandbox.get("nodeclaims"))), "the claim")
    for name, rules in {
        "reader": [{"apiGroups": ["*"], "resources": ["*"], "verbs": READS}],
        "nobody": [],
    }.items():
        kind = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
        sandbox.apply(kind | {"metadata": {"name": name}, "rules": rules})
        sandbox.kubectl("create", "serviceaccount", name)
        binding = [f"--clusterrole={name}", f"--serviceaccount=default:{name}"]
        sandbox.kubectl("create", "clusterrolebinding", name, *binding)
        config = json.loads((sandbox.dir / "kubeconfig").read_text())
        token = sandbox.kubectl("create", "token", name).stdout.strip()
        config["users"][0]["user"] = {"token": token}
        (sandbox.dir / name).write_text(json.dumps(config))
    return sandbox


def doctor(sandbox, *flags, user="reader", **variables):
    argv = ["tenon", "doctor", "--kubeconfig", sandbox.dir / user, *flags]
    return run(*argv, env=sandbox.env | variables, check=False)


def results(sandbox, *flags, **variables):
    """Each line's text, by its check and result."""
    done = doctor(sandbox, "-o", "json", *(flags or ["--as-controller"]), **variables)
    assert done.stdout, done.stderr
    report, found = json.loads(done.stdout), {}
    assert done.returncode == (report["failures"] > 0)
    for each in report["checks"]:
        key = each["check"], each["result"]
        found[key] = found.get(key, "") + f"{each['detail']}; {each['fix']}\n"
    return found


def failed(found):
    return {check for check, result in found if result == "failure"}


def remove(sandbox, name):
    sandbox.kubectl("delete", f"deployment/{name}", f"nodepool/{name}")
    sandbox.kubectl("delete", "nodeclaims", "-l", f"karpenter.sh/nodepool={name}")


@contextmanager
def fault(sandbox, kind, **options):
    sandbox.fault(kind, **options)
    try:
        yield
    finally:
        sandbox.clear_faults(kind)


def test_a_healthy_installation_passes_and_is_left_as_it_was(sandbox):
    before = sandbox.instances(terminated=True)
    found = results(sandbox)
    # The least policy cannot read roles, but an administrator can.
    assert set(found) == {(check, "ok") for check in CHECKS.split() if check != "spot-role"} | {
        ("spot-role", "skipped")
    }, found
    as_admin = {"AWS_PROFILE": "admin", "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    found = results(sandbox, "--as-controller=false", **as_admin)
    assert {key for key in found if key[1] != "ok"} == {("iam", "skipped")}, found
    assert [each["state"] for each in sandbox.instances(terminated=True)] == [
        each["state"] for each in before
    ]
    assert doctor(sandbox).stdout.endswith("0 failures, 0 warnings, 2 skipped.\n")


@pytest.mark.parametrize(
    ("kind", "options", "check", "result", "words"),
    [
        ("refuse-credentials", {"action": "GetCallerIdentity"}, "credentials", "failure", "clock"),
        ("deny", {"action": "TerminateInstances"}, "iam", "failure", "NAME_INSTANCES_BY_POOL"),
        ("deny", {"action": "RunInstances"}, "iam", "failure", "ec2:RunInstances"),
        ("deny", {"action": "CreateLaunchTemplate"}, "iam", "failure", "`tenon iam`"),
        ("deny", {"action": "GetProducts"}, "iam", "warning", "built-in prices"),
        ("deny", {"action": "GetQueueUrl"}, "queue", "failure", "allow sqs:GetQueueUrl"),
        (
            "fail",
            {"action": "GetRole", "code": "NoSuchEntity"},
            "spot-role",
            "failure",
            "aws iam create-service-linked-role",
        ),
    ],
)
def test_it_finds_a_fault_in_aws(sandbox, kind, options, check, result, words):
    with fault(sandbox, kind, **options):
        found = results(sandbox)
    assert words in found[check, result]
    assert failed(found) <= {check}


def test_it_finds_a_queue_that_is_missing_or_not_set(sandbox):
    with fault(sandbox, "fail", action="GetQueueUrl", code="QueueDoesNotExist"):
        assert "no queue demo in us-east-1" in results(sandbox)["queue", "failure"]
    assert "NodePool web allows Spot" in results(sandbox, INTERRUPTION_QUEUE="")["queue", "warning"]


def test_it_finds_selectors_that_match_nothing_and_a_pool_with_no_class(sandbox):
    lost = [{"tags": {"karpenter.sh/discovery": "dmeo\x1b[2J"}}]
    sandbox.apply(
        node_class("lost", subnetSelectorTerms=lost, securityGroupSelectorTerms=lost),
        node_pool("orphan", class_name="absent"),
    )
    for kind, name in (("ec2nodeclass", "lost"), ("nodepool", "orphan")):
        wait_for(
            lambda k=kind, n=name: condition(sandbox.get(k, n), "Ready").get("status") == "False",
            f"a verdict on {name}",
        )
    found, table = results(sandbox), doctor(sandbox).stdout
    sandbox.kubectl("delete", "ec2nodeclass/lost", "nodepool/orphan")
    assert failed(found) == {"discovery", "classes", "pools"}
    for what in ("subnet", "security group"):
        assert f"EC2NodeClass lost: no {what} in us-east-1 matches" in found["discovery", "failure"]
    assert "NodePool orphan: NodeClassNotFound" in found["pools", "failure"]
    assert "dmeo" in table and "\x1b" not in table


def test_it_finds_a_node_that_never_joined(sandbox):
    with fault(sandbox, "never-join"):
        sandbox.apply(node_pool("mute"), deployment("mute"))

        def launched():
            claims = sandbox.get("nodeclaims", selector="karpenter.sh/nodepool=mute")
            return [c for c in claims if condition(c, "Launched").get("status") == "True"]

        [claim] = wait_for(launched, "the launch")
        patient, found = results(sandbox, "--patience=1h"), results(sandbox, "--patience=0s")
        remove(sandbox, "mute")
    assert not failed(patient) and failed(found) == {"nodes"}
    instance = claim["status"]["providerID"].split("/")[-1]
    assert f"({instance}): launched, but never joined" in found["nodes", "failure"]


def test_it_finds_a_missing_spot_role_from_a_refused_launch(sandbox):
    code = "AuthFailure.ServiceLinkedRoleCreationNotPermitted"
    with fault(sandbox, "sold-out", capacity_type="spot", code=code):
        sandbox.apply(node_pool("cheap", ["c5.large"], ["spot"]), deployment("cheap"))
        wait_for(lambda: "spot-role" in failed(results(sandbox)), "the doctor to see the event")
    remove(sandbox, "cheap")
    sandbox.kubectl("delete", "events", "--all")


def test_it_finds_missing_rights(sandbox):
    rules = sandbox.get("clusterrole", "tenon-core")["rules"]
    kept = [rule for rule in rules if not {"pods/eviction", "pods/status"} & set(rule["resources"])]
    patch = ["patch", "clusterrole/tenon-core", "--type=merge", "-p"]
    sandbox.kubectl(*patch, json.dumps({"rules": kept}))
    found = results(sandbox)
    sandbox.kubectl(*patch, json.dumps({"rules": rules}))
    assert "kube-system/tenon may not create pods/eviction;" in found["rbac", "failure"]
    assert "may not patch pods/status, which optional" in found["rbac", "warning"]


def test_no_cluster_and_no_rights_give_one_line(sandbox):
    for user, words in (("absent", "absent"), ("nobody", "right to list nodepools")):
        done = doctor(sandbox, user=user)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert words in done.stderr


def test_it_finds_that_no_controller_runs(sandbox):
    sandbox.stop()
    assert "no controller holds the lease" in results(sandbox)["controller", "failure"]


def test_it_reads_a_release_and_finds_its_pods_without_a_node(sandbox):
    role = f"arn:aws:iam::{ACCOUNT}:role/controller"
    values = {
        "settings": {"clusterName": "demo", "interruptionQueue": "other", "isolatedVPC": True},
        "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": role}},
        "controller": {"env": [{"name": "AWS_REGION", "value": "us-east-1"}]},
    }
    chart.install(sandbox, values)

    def unscheduled():
        pods = sandbox.get("pods", namespace="karpenter")
        return pods and all(condition(pod, "PodScheduled") for pod in pods)

    wait_for(unscheduled, "the scheduler's verdict")
    found = results(sandbox, "-n", "karpenter")
    assert "karpenter/karpenter has 0 of 2 pods ready" in found["controller", "failure"]
    assert "has no node" in found["controller", "failure"]
    assert "karpenter/karpenter has every right" in found["rbac", "ok"]
    assert "exec deploy/karpenter -- tenon doctor" in found["iam", "skipped"]

    live = run("tenon", "iam", "--kubeconfig", sandbox.dir / "reader").stdout
    assert live == printed_policy("--interruption-queue=other", "--without=prices")


def test_it_finds_a_missing_crd_and_a_webhook_left_behind(sandbox):
    [claim] = sandbox.get("nodeclaims")
    no_finalizers = json.dumps({"metadata": {"finalizers": None}})
    sandbox.kubectl(
        "patch", "nodeclaim", claim["metadata"]["name"], "--type=merge", "-p", no_finalizers
    )
    sandbox.kubectl("delete", "-f", ROOT / "deploy/crds/nodeclaims.yaml")
    # With one version there is nothing to convert, so the API server never calls it.
    service = {"namespace": "karpenter", "name": "karpenter"}
    webhook = {"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]}
    patch = {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}
    sandbox.kubectl("patch", "crd/nodepools.karpenter.sh", "--type=merge", "-p", json.dumps(patch))
    found = results(sandbox)
    assert "nodeclaims.karpenter.sh is not installed" in found["crds", "failure"]
    assert "webhook karpenter/karpenter" in found["crds", "warning"]
