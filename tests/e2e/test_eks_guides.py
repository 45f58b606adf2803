"""The Terraform and Rafay guides, step by step, each under its own IAM policy."""

import json
import shlex

import chart
import eks_guides as guides
import pytest
from harness import condition, is_ready, run, wait_for

POOL_LABEL = "karpenter.sh/nodepool"
TYPE_LABEL = "node.kubernetes.io/instance-type"


@pytest.fixture
def start_eks(start_sandbox, tmp_path):
    """A cluster with none of Tenon's CRDs and one small node, which no controller manages."""
    running = []

    def start(cluster, policy, node_type, kubelet_flags="--v=2"):
        (tmp_path / "policy.json").write_text(json.dumps(policy))
        options = {"iam_policy": tmp_path / "policy.json", "credentials": "web-identity"}
        sandbox = start_sandbox(cluster_name=cluster, no_controller=True, **options)
        running.append(sandbox)
        sandbox.kubectl("delete", "crd", "--all")
        launch_first_node(sandbox, cluster, node_type, kubelet_flags)
        return sandbox

    yield start
    running[0].down()


def launch_first_node(sandbox, cluster, node_type, kubelet_flags):
    ec2 = sandbox.client("ec2")
    image = "/aws/service/eks/optimized-ami/1.29/amazon-linux-2/recommended/image_id"
    bootstrap = ["/etc/eks/bootstrap.sh", cluster, "--kubelet-extra-args", kubelet_flags]
    ec2.run_instances(
        ImageId=sandbox.client("ssm").get_parameter(Name=image)["Parameter"]["Value"],
        InstanceType=node_type,
        MinCount=1,
        MaxCount=1,
        SubnetId=ec2.describe_subnets()["Subnets"][0]["SubnetId"],
        IamInstanceProfile={"Name": "KarpenterNodeInstanceProfile"},
        UserData=f"#!/bin/bash\n{shlex.join(bootstrap)}\n",
    )


def row(sandbox, *words):
    """The first row of `kubectl get`, as words."""
    return sandbox.kubectl("get", *words, "--no-headers").stdout.splitlines()[0].split()


def warnings_on(sandbox, kind, name):
    about = [e for e in sandbox.get("events") if e["involvedObject"]["name"] == name]
    about = [e for e in about if e["involvedObject"]["kind"] == kind and e["type"] == "Warning"]
    return {e["reason"]: e["message"] for e in about}


def why_not_ready(sandbox, kind, name, words):
    def says_so():
        ready = condition(sandbox.get(kind, name), "Ready")
        return ready.get("status") == "False" and words in ready["message"]

    wait_for(says_so, f"{kind} {name} to say {words!r}")


def launched(sandbox):
    return [each for each in sandbox.instances() if POOL_LABEL in each["tags"]]


def errors(sandbox):
    return [each for each in sandbox.log_entries() if each["level"] == "ERROR"]


def test_the_terraform_guide(start_eks):
    sandbox = start_eks("demo", guides.TERRAFORM_POLICY, "t3.small")
    values = guides.terraform_values(sandbox.env["CLUSTER_ENDPOINT"])
    chart.install(sandbox, values, "--wait", "--timeout=2m").start()
    assert row(sandbox, "pods", "-n", "karpenter")[1:3] == ["1/1", "Running"]

    # A template for a cluster of another name says so, on the objects that the user wrote.
    sandbox.apply(guides.provisioner(), guides.node_template(cluster="other"))
    for kind, name in (("provisioner", "default"), ("awsnodetemplate", "shared")):
        why_not_ready(sandbox, kind, name, "names cluster other, but this one is demo")
    sandbox.apply(guides.node_template())
    wait_for(lambda: is_ready(sandbox.get("provisioner", "default")), "the Provisioner")
    assert row(sandbox, "provisioner")[:3] == ["default", "shared", "True"]
    assert row(sandbox, "nodepool")[:4] == ["default", "default", "0", "True"]
    assert len(sandbox.get("awsnodetemplate", "shared")["status"]["subnets"]) == 3

    # The policy hides the version that EKS reports, and the real control plane is too new for AL2.
    assert "al2023@latest is used" in warnings_on(sandbox, "Provisioner", "default")["AL2HasEnded"]

    workload = guides.unpinned("web", 5, "4")
    workload["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "4Gi"
    sandbox.apply(workload)
    wait_for(lambda: len(sandbox.running_pods("app=web")) == 5, "five pods")
    instances = launched(sandbox)
    assert sum(each["price"] for each in instances) <= 1.36 + 1e-9
    assert {each["tags"]["Name"] for each in instances} == {"karpenter.sh/provisioner-name/default"}
    nodes = sandbox.get("nodes", selector="karpenter.sh/provisioner-name=default")
    assert len(nodes) == len(instances)
    assert {n["metadata"]["labels"]["karpenter.sh/capacity-type"] for n in nodes} == {"on-demand"}

    # What `tenon convert` prints takes over from the Provisioner, and no node goes.
    sandbox.apply(guides.provisioner(ttlSecondsAfterEmpty=1))
    after = "spec.disruption.consolidateAfter"
    wait_for(lambda: row(sandbox, "nodepool", f"-o=custom-columns=:{after}") == ["1s"], "the edit")
    converted = run(
        *("tenon", "convert", "-f", "-", "--cluster-name=demo", "--kubernetes-version=1.34"),
        "--aws-default-instance-profile=KarpenterNodeInstanceProfile",
        stdin=sandbox.kubectl("get", "provisioners,awsnodetemplates,nodepools", "-o=yaml").stdout,
    )
    before = generated(sandbox)
    # The patch must do without --cascade=orphan, which misses kinds whose CRDs are new.
    disown = json.dumps({"metadata": {"ownerReferences": None}})
    sandbox.kubectl(
        "patch", "nodepool/default", "ec2nodeclass/default", "--type=merge", "-p", disown
    )
    sandbox.kubectl("delete", "provisioner", "default")
    sandbox.apply(converted.stdout)
    for kind in ("nodepool", "ec2nodeclass"):
        assert not sandbox.get(kind, "default")["metadata"].get("ownerReferences")

    # Otherwise a Provisioner takes its pool, its class and its nodes with it. That also shows the
    # garbage collector at work after the hand-over.
    late = guides.unpinned("late", 1, "1", nodeSelector={"karpenter.sh/provisioner-name": "brief"})
    sandbox.apply(guides.provisioner("brief"), late)
    wait_for(lambda: sandbox.running_pods("app=late"), "the pod")
    sandbox.kubectl("delete", "provisioner/brief", "deployment/late")
    for kind in ("nodepool", "ec2nodeclass"):
        wait_for(lambda kind=kind: not sandbox.get(kind, "brief"), f"the {kind} to go")
    assert generated(sandbox) == before
    assert [each["id"] for each in launched(sandbox)] == [each["id"] for each in instances]

    sandbox.kubectl("delete", "deployment", "web")
    wait_for(
        lambda: not launched(sandbox) and not sandbox.get("nodeclaims"), "the instances to end"
    )

    assert not errors(sandbox)


def test_the_rafay_guide(start_eks):
    flags = "--node-labels=nodes=infra --register-with-taints=nodeInfra=true:NoSchedule"
    sandbox = start_eks("karpenter-cluster", guides.RAFAY_POLICY, "t3.large", flags)
    sandbox.kubectl("create", "namespace", "karpenter")
    sandbox.kubectl("create", "serviceaccount", "karpenter", "-n", "karpenter")
    release = chart.install(
        sandbox, guides.RAFAY_VALUES, "--wait", "--timeout=2m", name="karpenter-addon"
    )
    (pod,) = sandbox.running_pods("app.kubernetes.io/name=karpenter")
    assert pod["metadata"]["name"].startswith("karpenter-addon-")
    assert (pod["spec"]["serviceAccountName"], pod["spec"]["dnsPolicy"]) == ("karpenter", "Default")

    # The manifests come before the controller, and at first with Rafay's placeholder.
    sandbox.apply(guides.rafay_pool(), guides.rafay_class("{{{ .global.Rafay.ClusterName }}}"))
    release.start()
    wait_for(
        lambda: "never expanded" in json.dumps(sandbox.get("nodepool", "default").get("status")),
        "the placeholder to be named",
    )
    sandbox.apply(guides.rafay_class("karpenter-cluster"))
    wait_for(lambda: is_ready(sandbox.get("nodepool", "default")), "the pool")
    assert row(sandbox, "nodepool")[:4] == ["default", "default", "0", "True"]
    status = sandbox.get("ec2nodeclass", "default")["status"]
    assert all("1.29" in image["name"] for image in status["amis"])
    warnings = warnings_on(sandbox, "NodePool", "default")
    assert set(warnings) == {
        "MisplacedExpireAfter",
        "NoInterruptionQueue",
        "UnlimitedDisruption",
        "UnpinnedImage",
    }
    assert "al2023@latest" in warnings["UnpinnedImage"]

    misplaced = guides.unpinned("misplaced", 1, "1", nodeSelector={"node": "infra"})
    sandbox.apply(guides.unpinned("web", 10, "1"), guides.unpinned("huge", 1, "8"), misplaced)
    wait_for(lambda: len(sandbox.running_pods("app=web")) == 10, "ten pods")
    for instance in launched(sandbox):
        assert instance["type"].split(".")[0] in ("t3", "t3a")
        assert instance["capacityType"] == "spot"
        assert {"email": "team@example.com", "env": "test"}.items() <= instance["tags"].items()

    def told(name):
        ours = [e for e in sandbox.get("events") if e["source"].get("component") == "karpenter"]
        return " ".join(e["message"] for e in ours if e["involvedObject"]["name"].startswith(name))

    assert "needs node In [infra]" in wait_for(lambda: told("misplaced"), "the event")
    assert "cpu" in wait_for(lambda: told("huge"), "the event").lower()

    sandbox.kubectl("delete", "deployments", "--all")
    soon = '{"spec": {"disruption": {"consolidateAfter": "1s"}}}'
    sandbox.kubectl("patch", "nodepool", "default", "--type=merge", "-p", soon)
    wait_for(
        lambda: not launched(sandbox) and not sandbox.get("nodeclaims"), "the instances to end"
    )
    sandbox.kubectl("delete", "nodepool/default", "ec2nodeclass/default", "--timeout=2m")
    profiles = sandbox.client("iam").list_instance_profiles()["InstanceProfiles"]
    assert status["instanceProfile"] not in [each["InstanceProfileName"] for each in profiles]
    assert not errors(sandbox)


def generated(sandbox):
    """The identity and version of the default Provisioner's pool and class."""
    found = [sandbox.get(kind, "default")["metadata"] for kind in ("nodepool", "ec2nodeclass")]
    return [(each["uid"], each["generation"]) for each in found]
