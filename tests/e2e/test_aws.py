"""The AWS provider in a sandbox, under the least IAM policy and with Pod Identity."""

import json
import sys

import pytest
from aws_models import check_traffic
from harness import ROOT, condition, is_ready, run, wait_for
from workloads import node_class

TYPE = "node.kubernetes.io/instance-type"


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    least = ["--interruption-queue=demo"]
    return start_sandbox(
        iam_flags=least, credentials="pod-identity", request_limits=True, record=True
    )


def claim_spec(name, instance_type, capacity_type):
    wanted = {TYPE: instance_type, "karpenter.sh/capacity-type": capacity_type}
    return {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": name},
        "requirements": [{"key": k, "operator": "In", "values": [v]} for k, v in wanted.items()],
        "taints": [{"key": "for", "value": name, "effect": "NoSchedule"}],
    }


def workload(name, instance_type, capacity_type="on-demand", replicas=1, **requests):
    """A pool for the class `name`, and a Deployment that only it can run."""
    metadata, labels = {"name": name}, {"app": name}
    pod = {
        "nodeSelector": {"karpenter.sh/nodepool": name},
        "tolerations": [{"key": "for", "value": name}],
        "containers": [{"name": "main", "image": "pause", "resources": {"requests": requests}}],
    }
    pool = {"template": {"spec": claim_spec(name, instance_type, capacity_type)}}
    deployment = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return [
        {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": pool},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
    ]


def claims_of(sandbox, pool):
    return sandbox.get("nodeclaims", selector=f"karpenter.sh/nodepool={pool}")


def test_the_schema_refuses_a_wrong_class_and_says_why(sandbox):
    def disk(**ebs):
        return {"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": ebs}]}

    primary = {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"}
    wrong = {
        "exactly one of role and instanceProfile": {"instanceProfile": "workers"},
        "set amiFamily": {"amiSelectorTerms": [{"id": "ami-1"}]},
        "the alias's family or Custom": {"amiFamily": "AL2"},
        "write family@version": {"amiSelectorTerms": [{"alias": "ubuntu@latest"}]},
        "only the version latest": {"amiSelectorTerms": [{"alias": "windows2022@v1"}]},
        "the only term": {"amiSelectorTerms": [{"alias": "al2@latest"}, {"id": "ami-1"}]},
        "needs tags or an id": {"subnetSelectorTerms": [{}]},
        "key cannot be empty": {"subnetSelectorTerms": [{"tags": {"": "a"}}]},
        "are reserved tags": {"tags": {"karpenter.sh/nodepool": "a"}},
        "kubernetes.io/cluster are reserved": {"tags": {"kubernetes.io/cluster/a": "owned"}},
        "needs an evictionSoftGracePeriod": {"kubelet": {"evictionSoft": {"pid.available": "5%"}}},
        "can be reserved": {"kubelet": {"kubeReserved": {"gpu": "1"}}},
        "set volumeSize or snapshotID": disk(encrypted=True),
        "volumeSize in body should match": disk(volumeSize="100Mi"),
        "listed only once": {"networkInterfaces": [primary, primary]},
    }
    classes = [node_class(f"wrong-{i}", **fields) for i, fields in enumerate(wrong.values())]
    classes.append(node_class("right", networkInterfaces=[primary], **disk(volumeSize="18Ti")))
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": classes})
    done = sandbox.kubectl(
        "create", "--dry-run=server", "-o", "name", "-f", "-", stdin=manifest, check=False
    )
    assert done.stdout.split() == ["ec2nodeclass.karpenter.k8s.aws/right"]
    assert [complaint for complaint in wrong if complaint not in done.stderr] == []


def test_every_image_family_gives_the_node_that_was_predicted(sandbox):
    kubelet = {"maxPods": 20, "systemReserved": {"cpu": "100m", "memory": "200Mi"}}
    families = {
        "al2023": ("g4dn.xlarge", "#!/bin/bash\necho a: b"),
        "al2": ("m6g.large", "#!/bin/bash\necho 'hello'"),
        "bottlerocket": ("m5d.large", "[settings.kubernetes.node-labels]\nown = 'yes'"),
        "windows2022": ("m5.large", "Write-Host 'hello'"),
    }
    manifests = []
    for name, (instance_type, user_data) in families.items():
        terms = [{"alias": f"{name}@latest"}]
        fields = {"kubelet": kubelet, "userData": user_data, "instanceStorePolicy": "RAID0"}
        manifests += [node_class(name, amiSelectorTerms=terms, **fields)]
        manifests += workload(name, instance_type)
    sandbox.apply(*manifests)

    for name in families:
        wait_for(lambda name=name: sandbox.running_pods(f"app={name}"), f"the pod on {name}")
        [claim] = claims_of(sandbox, name)
        [node] = sandbox.get("nodes", selector=f"karpenter.sh/nodepool={name}")
        assert {"key": "for", "value": name, "effect": "NoSchedule"} in node["spec"]["taints"]
        for resource in ("cpu", "pods"):
            assert (
                node["status"]["allocatable"][resource] == claim["status"]["allocatable"][resource]
            )
    assert len(sandbox.get("nodes", selector="own=yes")) == 1


def test_a_spot_warning_starts_a_replacement_beside_the_drain(sandbox):
    pool, deployment = workload("spot", "c5.large", "spot")
    slow = deployment["spec"]["template"]
    slow["metadata"]["annotations"] = {"sandbox.tenon.sh/stop-after": "1h"}
    slow["spec"]["terminationGracePeriodSeconds"] = 3600
    sandbox.apply(node_class("spot"), pool, deployment)
    [pod] = wait_for(lambda: sandbox.running_pods("app=spot"), "the pod")
    [old] = claims_of(sandbox, "spot")
    sandbox.event("spot-warning", pod["spec"]["nodeName"], notice="1h")

    def replacement():
        return [
            c
            for c in claims_of(sandbox, "spot")
            if c["metadata"]["uid"] != old["metadata"]["uid"] and is_ready(c)
        ]

    [new] = wait_for(replacement, "a replacement")
    zone = "topology.kubernetes.io/zone"
    assert new["metadata"]["labels"][zone] != old["metadata"]["labels"][zone]
    assert "deletionTimestamp" in sandbox.get("pod", pod["metadata"]["name"])["metadata"]
    assert len(claims_of(sandbox, "spot")) == 2


def test_a_node_larger_than_predicted_is_bought_once_even_after_a_restart(sandbox):
    def observed():
        annotations = sandbox.get("ec2nodeclass", "large")["metadata"].get("annotations", {})
        return "i4i.32xlarge" in annotations.get("tenon.sh/observed-sizes", "")

    sandbox.fault("memory", instance_type="i4i.32xlarge", mib=1_007_423 + 8_462)
    sandbox.apply(
        node_class("large"), *workload("large", "i4i.32xlarge", cpu=31, memory="240954Mi")
    )
    wait_for(observed, "the node's size")
    sandbox.kubectl("scale", "deployment/large", "--replicas=0")
    wait_for(lambda: not claims_of(sandbox, "large"), "the node to go")
    sandbox.stop()
    sandbox.kubectl("scale", "deployment/large", "--replicas=4")
    sandbox.start(controller_env={"CALM_PERIOD": "0s"})
    wait_for(lambda: len(sandbox.running_pods("app=large")) == 4, "four pods")
    assert len(claims_of(sandbox, "large")) == 1


def test_a_node_smaller_than_predicted_is_not_bought_again(sandbox):
    def explained():
        events = sandbox.get("events", namespace="default")
        about = [e for e in events if e["involvedObject"]["name"].startswith("small-")]
        return any(e["reason"] == "FailedScheduling" and "r5.large" in e["message"] for e in about)

    sandbox.fault("memory", instance_type="r5.large", mib=12_000)
    sandbox.apply(node_class("small"), *workload("small", "r5.large", memory="13Gi"))
    wait_for(explained, "word that the pod does not fit")
    wait_for(lambda: not claims_of(sandbox, "small"), "the useless node to go")
    assert json.dumps(sandbox.instances(terminated=True)).count('"r5.large"') == 1


def test_the_traffic_was_allowed_and_follows_the_aws_models(sandbox):
    sandbox.apply(node_class("brief"))
    wait_for(lambda: is_ready(sandbox.get("ec2nodeclass", "brief")), "the class")
    sandbox.kubectl("delete", "ec2nodeclass", "brief")
    outcomes = {call["outcome"] for call in sandbox.calls()}
    assert not outcomes & {"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"}
    assert check_traffic(sandbox)


def test_the_refresh_script_rebuilds_the_built_in_types(sandbox, tmp_path):
    def refresh(**variables):
        script = ROOT / "scripts/refresh_instance_types.py"
        return run(sys.executable, script, file, env=sandbox.env | variables, check=False)

    types = json.loads((ROOT / "data/instance-types.json").read_text())["InstanceTypes"]
    [m5] = [each for each in types if each["InstanceType"] == "m5.large"]
    stale = {"InstanceType": "m5.large", "Extra": m5["Extra"] | {"OnDemandPrice": 9, "Zones": "a"}}
    file = tmp_path / "types.json"
    file.write_text(before := json.dumps({"InstanceTypes": [stale]}))

    refused = refresh(AWS_ACCESS_KEY_ID="wrong", AWS_SECRET_ACCESS_KEY="wrong")
    assert "nothing was changed" in refused.stderr and file.read_text() == before
    assert refresh(AWS_PROFILE="admin").returncode == 0
    fresh = {each["InstanceType"]: each for each in json.loads(file.read_text())["InstanceTypes"]}
    assert fresh["m5.large"] == m5 and len(fresh) > 1300
    for each in types:
        assert fresh.get(each["InstanceType"], each) | {"Extra": 0} == each | {"Extra": 0}


def test_an_instance_is_launched_and_terminated_in_moto(start_sandbox, moto):
    def instances():
        return [i for group in ec2.describe_instances()["Reservations"] for i in group["Instances"]]

    ec2 = moto.client("ec2")
    moto.client("iam").create_role(RoleName="KarpenterNodeRole-demo", AssumeRolePolicyDocument="{}")
    moto.client("sqs").create_queue(QueueName="demo")
    subnet = ec2.describe_subnets()["Subnets"][0]
    linux = [{"Name": "architecture", "Values": ["x86_64"]}]
    image = ec2.describe_images(Owners=["amazon"], Filters=linux)["Images"][0]["ImageId"]
    sandbox = start_sandbox(
        controller_env={
            "AWS_ENDPOINT_URL": moto.url,
            "CLUSTER_ENDPOINT": "https://127.0.0.1:1",
        }
    )
    sandbox.apply(
        node_class(
            "moto",
            amiFamily="AL2023",
            amiSelectorTerms=[{"id": image}],
            subnetSelectorTerms=[{"id": subnet["SubnetId"]}],
            securityGroupSelectorTerms=[{"name": "default"}],
        )
    )
    wait_for(lambda: is_ready(sandbox.get("ec2nodeclass", "moto")), "the class")
    kind = {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": {"name": "moto"}}
    sandbox.apply(kind | {"spec": claim_spec("moto", "m5.large", "on-demand")})
    wait_for(
        lambda: condition(sandbox.get("nodeclaim", "moto"), "Launched").get("status") == "True",
        "the launch",
    )
    [instance] = instances()
    status = sandbox.get("nodeclaim", "moto")["status"]
    assert status["providerID"] == f"aws:///{subnet['AvailabilityZone']}/{instance['InstanceId']}"
    assert (instance["InstanceType"], instance["ImageId"]) == ("m5.large", image)

    sandbox.kubectl("delete", "nodeclaim/moto", "ec2nodeclass/moto", "--timeout=120s")
    assert [each["State"]["Name"] for each in instances()] == ["terminated"]
    assert moto.client("iam").list_instance_profiles()["InstanceProfiles"] == []
    assert ec2.describe_launch_templates()["LaunchTemplates"] == []
