"""The day-2, AutoNode and ROSA guides, and standalone OpenShift, with `helm` and `oc`."""

import json

import chart
import pytest
from harness import condition, is_ready, wait_for
from openshift_cluster import (
    CONTROL_PLANE,
    INFRA,
    KMS_KEY,
    POLICIES,
    Cluster,
    allow,
    copied_class,
    openshift_class,
    pool,
    requirement,
    workload,
)

CAPACITY = "karpenter.sh/capacity-type"
TYPE = "node.kubernetes.io/instance-type"
CATEGORY = "karpenter.k8s.aws/instance-category"
POOL = "karpenter.sh/nodepool"
UNREGISTERED = "karpenter.sh/unregistered"


@pytest.fixture(scope="class")
def start_cluster(start_sandbox, tmp_path_factory):
    """Starts a sandbox with no controller, which lasts for the class's tests."""
    started = []

    def start(flavor, statements):
        policy = tmp_path_factory.mktemp("policy") / "policy.json"
        policy.write_text(json.dumps({"Statement": statements}))
        options = {"flavor": flavor, "cluster_name": INFRA, "iam_policy": policy}
        started.append(start_sandbox(no_controller=True, **options))
        return Cluster(started[0])

    yield start
    started[0].down()


def start_beside_control_plane(cluster):
    management = cluster.sandbox.dir / "management-kubeconfig"
    values = {"openshift": {"hosted": True}}
    release = chart.install(cluster.sandbox, values, namespace=CONTROL_PLANE, kubeconfig=management)
    # In a pod, the management cluster is the one whose token is mounted.
    release.start({"MANAGEMENT_KUBECONFIG": release.account_kubeconfig("karpenter")})


def assert_no_errors(cluster):
    assert [entry for entry in cluster.sandbox.log_entries() if entry["level"] == "ERROR"] == []


def assert_pods_are_admitted(cluster):
    """The restricted constraint would keep the chart's pods from being created."""
    wait_for(lambda: len(cluster.get("pods", namespace="karpenter")) == 2, "the chart's pods")
    # With no other nodes they would wait, and take Tenon's in the moment before those have labels.
    cluster.oc("-nkarpenter", "scale", "deployment", "karpenter", "--replicas=0")


class TestDay2:
    """Tenon inside a hosted cluster. The tests follow each other."""

    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(start_cluster):
        return start_cluster("openshift", POLICIES["day-2"])

    @pytest.fixture(scope="class")
    @staticmethod
    def release(cluster):
        endpoint = "https://kubernetes.default.svc:443"
        variables = {
            "LOG_LEVEL": "debug",
            "AWS_REGION": "us-east-1",
            "AWS_SHARED_CREDENTIALS_FILE": "/secrets/credentials",
            "CLUSTER_ENDPOINT": endpoint,
        }
        values = {
            "aws": {"defaultInstanceProfile": "no-such-profile"},
            "settings": {"clusterName": INFRA, "clusterEndpoint": endpoint},
            "controller": {
                "env": [{"name": name, "value": value} for name, value in variables.items()],
                "extraVolumeMounts": [{"name": "aws", "mountPath": "/secrets"}],
            },
            "extraVolumes": [{"name": "aws", "secret": {"secretName": "aws"}}],
            "podSecurityContext": {"fsGroup": 1000},
        }
        release = chart.install(cluster.sandbox, values)
        assert_pods_are_admitted(cluster)

        # Karpenter needs these two patches, so they must still apply.
        pod = "/spec/template/spec"
        rule = {"apiGroups": ["karpenter.sh"], "resources": ["nodepools"], "verbs": ["update"]}
        contexts = [f"{pod}/securityContext", f"{pod}/containers/0/securityContext"]
        for kind, patch in {
            "deployment": [{"op": "remove", "path": path} for path in contexts],
            "clusterrole": [{"op": "add", "path": "/rules/-", "value": rule}],
        }.items():
            cluster.oc(
                "-nkarpenter", "patch", kind, "karpenter", "--type=json", "-p", json.dumps(patch)
            )

        # The root secret has a file for each key, and none named `credentials`.
        root = cluster.get("secret", "aws-creds", "kube-system")
        cluster.apply(root | {"metadata": {"name": "aws", "namespace": "karpenter"}})
        return release.start()

    def test_38_of_50_pods_run_on_two_nodes(self, cluster, release):
        misplaced = {
            "nodeLabels": {"meant": "as-a-label"},
            "startupTaints": [{"key": UNREGISTERED, "effect": "NoExecute"}],
        }
        workers = pool(
            "default",
            requirement("kubernetes.io/arch", "amd64"),
            requirement(CATEGORY, "c", "m", "r"),
            requirement("karpenter.k8s.aws/instance-generation", "5", operator="Gt"),
            labels={"Environment": "karpenter"},
            claim=misplaced,
            limits={"cpu": "40", "memory": "160Gi"},
            disruption={"consolidateAfter": "10m"},
        )
        warnings = cluster.apply(workers, copied_class(), workload("inflate", 0)).stderr
        assert "nodeLabels" in warnings and "startupTaints" in warnings
        cluster.ready("nodepool", "default")
        assert cluster.table("nodepool")[1][:4] == ["default", "default", "0", "True"]
        for text in ("nodeLabels", UNREGISTERED, "queue", "Ignition token"):
            cluster.told("default", text)

        cluster.oc("scale", "deployment", "inflate", "--replicas=50")
        cluster.running("inflate", 38)
        cluster.issued(4)
        wait_for(lambda: all(map(is_ready, cluster.claims("default"))), "the claims")
        nodes = cluster.get("nodes")
        assert sorted(int(node["status"]["capacity"]["cpu"]) for node in nodes) == [8, 32]
        for node in nodes:
            labels = node["metadata"]["labels"]
            assert (labels["Environment"], labels["meant"]) == ("karpenter", "as-a-label")
            assert labels[CAPACITY] == "spot"
            assert "taints" not in node["spec"]
        cluster.told("default-", "joined without the taint")

        pods = cluster.get("pods", selector="app=inflate")
        pending = [pod["metadata"]["name"] for pod in pods if "nodeName" not in pod["spec"]]
        assert len(pending) == 12
        for name in pending:
            message = cluster.told(name, "limit")
            assert "default" in message and "cpu" in message.lower()
        assert_no_errors(cluster)

    def test_a_taint_that_is_added_by_hand_is_lifted(self, cluster):
        name = cluster.get("nodes")[0]["metadata"]["name"]
        cluster.oc("adm", "taint", "node", name, f"{UNREGISTERED}=true:NoExecute")
        cluster.told(name, "Removed the taint")
        assert "taints" not in cluster.get("node", name)["spec"]
        cluster.running("inflate", 38)

    def test_only_a_kubelets_own_certificate_requests_are_approved(self, cluster):
        # With its token expired, the next instance stays as one that has yet to join.
        for _ in range(2):
            cluster.sandbox.command("rotate-token")
        taint = {"key": "late", "effect": "NoSchedule"}
        cluster.apply(
            pool("late", requirement(TYPE, "m5.large"), claim={"taints": [taint]}),
            workload("late", nodeSelector={POOL: "late"}, tolerations=[taint]),
        )
        (stuck,) = wait_for(
            lambda: [each for each in cluster.sandbox.instances() if "expired" in each["problem"]],
            "an instance that cannot join",
        )
        foreign = cluster.sandbox.client("ec2").run_instances(
            **{"ImageId": stuck["image"], "InstanceType": "m5.large", "SubnetId": stuck["subnet"]},
            **{"MinCount": 1, "MaxCount": 1},
            TagSpecifications=[
                {
                    "ResourceType": "instance",
                    "Tags": [
                        {"Key": key, "Value": value.replace(INFRA, "other")}
                        for key, value in stuck["tags"].items()
                        if key.startswith(("eks:", "karpenter"))
                    ],
                }
            ],
        )["Instances"][0]["PrivateDnsName"]

        may_ask = ["--clusterrole=system:node-bootstrapper", "--group=outsiders"]
        cluster.oc("create", "clusterrolebinding", "outsiders", *may_ask)
        new = stuck["node"]
        old, neighbour = (node["metadata"]["name"] for node in cluster.get("nodes"))
        wrong = {
            "requester": {"node": new, "user": "someone", "groups": ["outsiders"]},
            "requesters-group": {"node": new, "groups": ["outsiders"]},
            "group": {"node": new, "organization": "system:monitoring"},
            "name": {"node": "ip-127-16-200-1.ec2.internal"},
            "usage": {"node": new, "usage": "server auth"},
            "other-cluster": {"node": foreign},
            "joined": {"node": old},
            "serving-requester": {
                "node": old,
                "names": f"DNS:{old}",
                "user": f"system:node:{neighbour}",
            },
            "serving-name": {"node": old, "names": f"DNS:{old},DNS:{neighbour}"},
            "serving-address": {"node": old, "names": f"DNS:{old},IP:127.0.0.1"},
            "serving-usage": {"node": old, "names": f"DNS:{old}", "usage": "client auth"},
        }
        for name, request in wrong.items():
            cluster.request_certificate(name, **request)
        # All open requests are judged together, so the others have been when these are approved.
        cluster.request_certificate("right", new)
        cluster.request_certificate("renewal", old, f"DNS:{old}")
        for name in ("right", "renewal"):
            cluster.says("csr", name, "Approved", "KarpenterCSRApprove")
        cluster.request_certificate("second-key", new)
        cluster.told("second-key", "another key has been approved")
        cluster.told("serving-address", "127.0.0.1 is not an address of instance")
        for name in [*wrong, "second-key"]:
            assert cluster.get("csr", name)["status"] == {}, name

    def test_the_nodes_outlive_the_registration_timeout(self, cluster, release):
        before = {claim["metadata"]["uid"] for claim in cluster.claims("default")}
        release.start({"REGISTRATION_TIMEOUT": "1s"})
        cluster.told("late-", "the likely cause is the Ignition token")
        after = cluster.claims("default")
        assert {claim["metadata"]["uid"] for claim in after} == before
        assert not any("deletionTimestamp" in claim["metadata"] for claim in after)
        cluster.running("inflate", 38)

    def test_its_policy_lets_the_instances_be_terminated(self, cluster):
        cluster.oc("delete", "deployment", "inflate", "late")
        cluster.oc("delete", "nodepool", "default", "late")
        cluster.oc("delete", "ec2nodeclass", "default")
        left = [each["tags"]["eks:eks-cluster-name"] for each in cluster.sandbox.instances()]
        assert left == ["other"]


class TestStandalone:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(start_cluster):
        """The controller may do in AWS what the chart asks OpenShift for, and no more."""
        objects = chart.render({"openshift": {"enabled": True, "credentialsRequest": True}})
        request = objects["CredentialsRequest", "karpenter-karpenter"]
        statements = [
            allow(entry["action"], where=entry.get("policyCondition", {}).get("StringLike"))
            for entry in request["spec"]["providerSpec"]["statementEntries"]
        ]
        cluster = start_cluster("openshift-standalone", statements)
        release = chart.install(cluster.sandbox)
        wait_for(lambda: cluster.get("secret", "karpenter-aws-credentials", "karpenter"), "keys")
        release.start({"AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_CONFIG_FILE": "/dev/null"})
        return cluster

    def test_the_chart_and_a_nodepool_give_a_ready_node(self, cluster):
        assert_pods_are_admitted(cluster)
        cluster.apply(pool("workers"), workload("web"))
        cluster.running("web", 1)
        cluster.issued(2)
        (claim,) = cluster.claims("workers")
        cluster.ready("nodeclaim", claim["metadata"]["name"])
        assert [row[1:3] for row in cluster.table("nodes")[1:]] == [["Ready", "worker"]]
        instance = cluster.instance_of(claim)
        assert instance["tags"][f"kubernetes.io/cluster/{INFRA}"] == "owned"
        profile = instance["launchTemplateData"]["IamInstanceProfile"]
        assert profile["Name"] == f"{INFRA}-worker-profile"
        assert len(cluster.ready("oec2nc", "default")["status"]["subnets"]) == 3

        cluster.oc("delete", "deployment", "web")
        cluster.oc("delete", "nodeclaim", claim["metadata"]["name"])
        assert cluster.sandbox.instances() == []
        assert_no_errors(cluster)

    def test_only_generated_classes_are_protected(self, cluster):
        refusal = wait_for(
            lambda: (
                cluster.oc("delete", "ec2nc", "default", "--dry-run=server", check=False).stderr
            ),
            "the policy",
        )
        assert "generated from the OpenshiftEC2NodeClass" in refusal
        cluster.apply(copied_class() | {"metadata": {"name": "own"}})
        groups = cluster.says("ec2nc", "own", "SecurityGroupsReady", "SecurityGroupsNotFound")
        assert f"{INFRA}-default-sg" in groups["message"] and f"{INFRA}-lb" in groups["message"]
        cluster.oc("delete", "ec2nc", "own")

    @pytest.mark.parametrize(
        ("spec", "complaint"),
        [
            ({}, "at least 1 properties"),
            ({"version": "v4.20"}, "all three numbers"),
            ({"monitoring": "detailed"}, '"Detailed", "Basic"'),
            (
                {
                    "subnetSelectorTerms": [
                        {"id": "subnet-1"},
                        {"id": "subnet-2", "tags": {"a": "b"}},
                    ]
                },
                "either an id or tags",
            ),
            ({"tags": {"kubernetes.io/cluster/a": "owned"}}, "reserved"),
            ({"blockDeviceMappings": [{"ebs": {"volumeSizeGiB": "<size>"}}]}, "type integer"),
            ({"kubelet": {"maxPods": 10, "podsPerCore": 11}}, "above maxPods"),
            (
                {
                    "kubelet": {
                        "evictionHard": {"memory.available": "1Gi"},
                        "evictionSoft": {"memory.available": "900Mi"},
                        "evictionSoftGracePeriod": {"memory.available": "1m"},
                    }
                },
                "cannot be below",
            ),
        ],
    )
    def test_a_wrong_class_is_refused_with_the_fix(self, cluster, spec, complaint):
        assert complaint in cluster.apply(openshift_class("wrong", **spec), check=False).stderr


class TestAutoNode:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(start_cluster):
        cluster = start_cluster("hosted", POLICIES["autonode"])
        profile = "hypershift.openshift.io/aws-karpenter-default-instance-profile"
        cluster.management("annotate", "hostedcontrolplane", INFRA, f"{profile}-")
        # A new guest has none of them; one stands for all.
        cluster.oc("delete", "crd", "openshiftec2nodeclasses.karpenter.hypershift.openshift.io")
        start_beside_control_plane(cluster)
        return cluster

    def test_one_pod_gets_one_spot_t3_large(self, cluster):
        wait_for(
            lambda: "True" in cluster.oc("get", "openshiftnodeclasses", check=False).stdout,
            "the default class",
        )
        assert "karpenter" not in cluster.management("get", "crd,clusterrole")

        misspelt = pool(
            "spot",
            requirement(CAPACITY, "spot"),
            requirement("karpenter.sh/instance-family", "g4dn", "m5", "c6i", "t3"),
            requirement("karpenter.sh/instance-size", "large", "xlarge"),
            disruption={"consolidateAfter": "30s"},
        )
        apart = {
            "labelSelector": {"matchLabels": {"app": "web"}},
            "topologyKey": "kubernetes.io/hostname",
        }
        web = workload(
            "web",
            0,
            nodeSelector={TYPE: "t3.large"},
            affinity={
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
            },
        )
        assert cluster.apply(misspelt, web).stderr.count("is read as karpenter.k8s.aws/") == 2
        cluster.ready("nodepool", "spot")
        assert cluster.claims("spot") == []

        cluster.oc("scale", "deployment", "web", "--replicas=1")
        cluster.running("web", 1)
        cluster.issued(2)
        rows = cluster.table("nodeclaims")[1:]
        assert [row[1:4] for row in rows] == [["t3.large", "spot", "us-east-1a"]]
        (claim,) = cluster.claims("spot")
        assert "IamInstanceProfile" not in cluster.instance_of(claim)["launchTemplateData"]
        (node,) = cluster.get("nodes", selector=f"{POOL}=spot")
        assert (
            claim["status"]["allocatable"]["cpu"] == node["status"]["allocatable"]["cpu"] == "1500m"
        )

        def counts():
            words = ("get", "hostedcontrolplane", INFRA, "-o", "jsonpath={.status.autoNode}")
            return json.loads(cluster.management(*words) or "{}")

        wait_for(
            lambda: counts() == {"nodeCount": 1, "nodeClaimCount": 1, "vcpus": 2}, "the counts"
        )

    def test_a_new_token_drifts_nothing_and_lets_the_next_node_join(self, cluster):
        for _ in range(2):
            before = cluster.get("ec2nc", "default")["spec"]
            cluster.sandbox.command("rotate-token")
            wait_for(lambda old=before: cluster.get("ec2nc", "default")["spec"] != old, "the token")
        cluster.oc("scale", "deployment", "web", "--replicas=2")
        cluster.running("web", 2)
        assert [condition(claim, "Drifted") for claim in cluster.claims("spot")] == [{}, {}]

    def test_a_pod_is_told_when_its_one_offering_is_sold_out(self, cluster):
        cluster.sandbox.fault("sold-out", capacity_type="spot", instance_type="t3.large")
        cluster.oc("scale", "deployment", "web", "--replicas=3")
        assert "t3.large" in cluster.told("web-", "us-east-1a")
        assert [each["capacityType"] for each in cluster.sandbox.instances()] == ["spot"] * 2

    def test_deleting_the_control_plane_terminates_every_instance(self, cluster):
        cluster.oc("annotate", "pods", "--all", "karpenter.sh/do-not-disrupt=true")
        cluster.management("delete", "hostedcontrolplane", INFRA)
        assert cluster.sandbox.instances() == []
        assert cluster.get("nodepools") == cluster.get("nodeclaims") == []


class TestRosa:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(start_cluster):
        cluster = start_cluster("hosted", POLICIES["rosa"])
        start_beside_control_plane(cluster)
        return cluster

    def root_disk_of(self, cluster, claim):
        (disk,) = cluster.instance_of(claim)["launchTemplateData"]["BlockDeviceMapping"]
        return disk["Ebs"]

    def test_the_default_class_gives_a_c5_xlarge(self, cluster):
        cluster.ready("oec2nc", "default")
        assert cluster.sandbox.calls("AssumeRoleWithWebIdentity")
        for kind in ("ec2nodeclass", "openshiftec2nodeclass"):
            heading, row = cluster.table(kind)
            assert (heading, row[:2]) == (["NAME", "READY", "AGE"], ["default", "True"])
        fixed = requirement(TYPE, "c5.xlarge"), requirement(CAPACITY, "on-demand")
        cluster.apply(pool("first", *fixed, labels={"autonode": "true"}))
        cluster.ready("nodepool", "first")
        assert cluster.table("nodepool")[1][:4] == ["first", "default", "0", "True"]

        cluster.apply(workload("first", nodeSelector={"autonode": "true"}))
        cluster.running("first", 1)
        (claim,) = cluster.claims("first")
        instance, disk = cluster.instance_of(claim), self.root_disk_of(cluster, claim)
        assert (instance["type"], instance["capacityType"]) == ("c5.xlarge", "on-demand")
        assert instance["tags"]["red-hat-managed"] == "true"
        assert (disk["VolumeSize"], disk["VolumeType"], disk["Encrypted"]) == (120, "gp3", True)

    def test_generated_classes_cannot_be_edited(self, cluster):
        change = {"spec": {"tags": {"by": "hand"}}}
        assert "OpenshiftEC2NodeClass" in cluster.patch("ec2nc", "default", change, False).stderr
        cluster.oc("annotate", "ec2nc", "default", "note=allowed")
        cluster.patch("oec2nc", "default", change)
        cluster.told("default", "create a second OpenshiftEC2NodeClass")
        assert "tags" not in cluster.get("oec2nc", "default")["spec"]

    def test_a_custom_class_may_follow_its_pool_and_pins_a_version(self, cluster):
        big = requirement("karpenter.k8s.aws/instance-cpu", "4", operator="Gte")
        cluster.apply(
            pool("custom", big, requirement(CATEGORY, "c", "m", "r"), node_class="custom")
        )
        cluster.says("nodepool", "custom", "NodeClassReady", "use one of: default")
        kubelet = {"maxPods": 40, "cpuManagerPolicy": "static"}
        cluster.apply(
            openshift_class("custom", tags={"team": "a"}, version="4.19.3", kubelet=kubelet),
            workload("custom", nodeSelector={POOL: "custom"}),
        )
        cluster.running("custom", 1)
        (old,) = cluster.claims("custom")
        node = cluster.get("node", old["status"]["nodeName"])
        assert int(node["status"]["capacity"]["cpu"]) >= 4
        assert node["status"]["capacity"]["pods"] == old["status"]["capacity"]["pods"] == "40"
        assert cluster.instance_of(old)["tags"]["team"] == "a"

        # The old node is kept for as long as it takes to read its condition.
        budget = {
            "spec": {"disruption": {"consolidateAfter": "Never", "budgets": [{"nodes": "0"}]}}
        }
        cluster.patch("nodepool", "custom", budget)
        cluster.patch("oec2nc", "custom", {"spec": {"version": "4.20.5"}})
        assert cluster.ready("oec2nc", "custom")["status"]["version"] == "4.20.5"
        cluster.says("nodeclaim", old["metadata"]["name"], "Drifted", "the boot data")
        budget["spec"]["disruption"]["budgets"] = [{"nodes": "1"}]
        cluster.patch("nodepool", "custom", budget)
        wait_for(lambda: not cluster.get("nodeclaim", old["metadata"]["name"]), "its replacement")
        cluster.running("custom", 1)
        (new,) = cluster.claims("custom")
        assert new["status"]["imageID"] != old["status"]["imageID"]

    def test_a_class_goes_once_its_claims_have(self, cluster):
        cluster.oc("delete", "oec2nc", "custom", "--wait=false")
        cluster.says("oec2nc", "custom", "Ready", "Delete NodePool custom")
        cluster.oc("delete", "deployment,nodepool", "custom")
        wait_for(lambda: not cluster.get("oec2nc", "custom"), "the class to go")
        assert cluster.get("ec2nc", "custom") is None
        assert_no_errors(cluster)

    def test_disks_are_encrypted_with_a_kms_key(self, cluster):
        def with_key(key):
            ebs = {"encrypted": "Encrypted", "volumeSizeGiB": 120, "kmsKeyID": key}
            disks = [{"deviceName": "/dev/xvda", "ebs": ebs}]
            return cluster.apply(openshift_class("cmk", blockDeviceMappings=disks))

        assert "volumeType" in with_key("<key>").stderr
        cluster.says("oec2nc", "cmk", "ValidationSucceeded", "is not a KMS key")
        cluster.told("cmk", "has no volumeType")

        untagged = KMS_KEY.split("/")[0] + "/00000000-0000-0000-0000-000000000000"
        with_key(untagged)
        # Written as the kind that the user made, which is read as its EC2NodeClass.
        secure = pool("secure", requirement(TYPE, "m5.large"), node_class="cmk")
        secure["spec"]["template"]["spec"]["nodeClassRef"] |= {
            "group": "karpenter.hypershift.openshift.io",
            "kind": "OpenshiftEC2NodeClass",
        }
        cluster.apply(secure, workload("secure", nodeSelector={POOL: "secure"}))
        assert untagged in cluster.told("secure-", "must have the tag red-hat=true")

        with_key(KMS_KEY)
        cluster.running("secure", 1)
        (mapping,) = cluster.get("ec2nc", "cmk")["spec"]["blockDeviceMappings"]
        assert mapping["ebs"] == {"encrypted": True, "volumeSize": "120Gi", "kmsKeyID": KMS_KEY}
        (claim,) = (
            each for each in cluster.claims("secure") if "nodeName" in each.get("status", {})
        )
        assert self.root_disk_of(cluster, claim)["KmsKeyId"] == KMS_KEY
