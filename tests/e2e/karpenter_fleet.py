"""Builds a fleet as Karpenter leaves one, with no help from Tenon."""

import base64
import json
from datetime import UTC, datetime

from harness import is_ready, wait_for
from workloads import node_class, node_pool

TYPE, ZONE = "m5.large", "us-east-1a"
IMAGE = "/aws/service/eks/optimized-ami/1.29/amazon-linux-2023/x86_64/standard/recommended/image_id"
DISCOVERY = [{"Name": "tag:karpenter.sh/discovery", "Values": ["demo"]}]
FINALIZER = "karpenter.sh/termination"
PROFILE = "demo_8112407751364918253"
POOL_STAMP = {
    "karpenter.sh/nodepool-hash": "6821555240594823858",  # Published for a plain template.
    "karpenter.sh/nodepool-hash-version": "v3",
}
OWN = {"karpenter.sh/nodepool": "default", "karpenter.k8s.aws/ec2nodeclass": "default"}
TAGS = OWN | {"eks:eks-cluster-name": "demo", "kubernetes.io/cluster/demo": "owned"}
LABELS = OWN | {
    "karpenter.sh/capacity-type": "on-demand",
    "kubernetes.io/arch": "amd64",
    "kubernetes.io/os": "linux",
    "node.kubernetes.io/instance-type": TYPE,
    "topology.kubernetes.io/zone": ZONE,
}


def fnv(data):
    value = 14695981039346656037
    for byte in data:
        value = (value * 1099511628211 % 2**64) ^ byte
    return value


def class_hash(role, ca_bundle):
    """Of an AL2023 class that has only a role and the default metadata options."""

    def text(value):
        return fnv(value.encode())

    def numbers(*values):
        return fnv(b"".join(each.to_bytes(8, "little") for each in values))

    def record(name, **fields):
        value = text(name)
        for field, each in fields.items():
            value = numbers(value ^ numbers(text(field), each))
        return value

    options = record(
        "MetadataOptions",
        HTTPEndpoint=text("enabled"),
        HTTPProtocolIPv6=text("disabled"),
        HTTPPutResponseHopLimit=numbers(1),
        HTTPTokens=text("required"),
    )
    spec = record("EC2NodeClassSpec", Role=text(role), MetadataOptions=options)
    return str(spec ^ text("AL2023") ^ text(ca_bundle))


def conditions(*types):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    common = {"status": "True", "message": "", "lastTransitionTime": now, "observedGeneration": 1}
    return [{"type": each, "reason": each} | common for each in (*types, "Ready")]


def owned_by(obj):
    owner = {key: obj["metadata"][key] for key in ("name", "uid")}
    return [
        {"apiVersion": "karpenter.sh/v1", "kind": obj["kind"], "blockOwnerDeletion": True} | owner
    ]


def aws_tags(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


class KarpenterFleet:
    """The class and the pool `default`, and `size` initialised nodes."""

    def __init__(self, sandbox, size):
        self.sandbox, self.ec2 = sandbox, sandbox.client("ec2")
        self.cluster = sandbox.client("eks").describe_cluster(name="demo")["cluster"]
        self.image = sandbox.client("ssm").get_parameter(Name=IMAGE)["Parameter"]["Value"]
        self.subnets = self.ec2.describe_subnets(Filters=DISCOVERY)["Subnets"]
        (self.group,) = self.ec2.describe_security_groups(Filters=DISCOVERY)["SecurityGroups"]
        self.class_stamp = {
            "karpenter.k8s.aws/ec2nodeclass-hash": class_hash(
                "KarpenterNodeRole-demo", self.cluster["certificateAuthority"]["data"]
            ),
            "karpenter.k8s.aws/ec2nodeclass-hash-version": "v5",
        }
        self._add_class()
        self._add_pool()
        self._add_nodes(size)

    def begin_launch(self):
        """A claim whose instance runs, though Karpenter stopped before it could record that."""
        self._write([self._claim("default-midway", OWN, POOL_STAMP)])
        taint = "--register-with-taints=karpenter.sh/unregistered:NoExecute"
        (instance,) = self._launch("karpenter.k8s.aws/2", 1, taint)
        return instance

    def begin_drain(self, name):
        """A claim that is deleted, and whose node is tainted but still has its pod."""
        node = self.sandbox.get("nodeclaim", name)["status"]["nodeName"]
        self.sandbox.kubectl("taint", "node", node, "karpenter.sh/disrupted:NoSchedule")
        self.sandbox.kubectl("delete", f"nodeclaim/{name}", f"node/{node}", "--wait=false")

    def _write(self, objects, *flags):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        words = ["--server-side", "--field-manager=karpenter", "--force-conflicts", *flags]
        self.sandbox.kubectl("apply", *words, "-f", "-", stdin=listed)

    def _write_status(self, objects):
        def bare(obj):
            kept = {key: obj[key] for key in ("apiVersion", "kind", "status")}
            return kept | {"metadata": {"name": obj["metadata"]["name"]}}

        self._write([bare(each) for each in objects], "--subresource=status", "--validate=false")

    def _add_class(self):
        created = node_class()
        created["metadata"] |= {
            "annotations": self.class_stamp,
            "finalizers": ["karpenter.k8s.aws/termination"],
        }
        self._write([created])
        uid = self.sandbox.get("ec2nodeclass", "default")["metadata"]["uid"]
        iam = self.sandbox.client("iam")
        iam.create_instance_profile(
            InstanceProfileName=PROFILE, Path=f"/karpenter/us-east-1/demo/{uid}/"
        )
        iam.add_role_to_instance_profile(
            InstanceProfileName=PROFILE, RoleName="KarpenterNodeRole-demo"
        )
        amd64 = {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}
        created["status"] = {
            "amis": [{"id": self.image, "requirements": [amd64]}],
            "subnets": [
                {
                    "id": s["SubnetId"],
                    "zone": s["AvailabilityZone"],
                    "zoneID": s["AvailabilityZoneId"],
                }
                for s in self.subnets
            ],
            "securityGroups": [{"id": self.group["GroupId"], "name": self.group["GroupName"]}],
            "instanceProfile": PROFILE,
            "conditions": conditions(
                "AMIsReady",
                "CapacityReservationsReady",
                "PlacementGroupReady",
                "SubnetsReady",
                "SecurityGroupsReady",
                "InstanceProfileReady",
                "ValidationSucceeded",
            ),
        }
        self._write_status([created])

    def _add_pool(self):
        pool = node_pool("default", disruption={"consolidateAfter": "0s"})
        pool["metadata"]["annotations"] = POOL_STAMP
        self._write([pool])
        status = {"conditions": conditions("ValidationSucceeded", "NodeClassReady")}
        self._write_status([pool | {"status": status}])
        self.pool = self.sandbox.get("nodepool", "default")

    def _launch(self, template, count, *kubelet_flags):
        labels = ",".join(f"{key}={value}" for key, value in OWN.items())
        node_config = {
            "apiVersion": "node.eks.aws/v1alpha1",
            "kind": "NodeConfig",
            "spec": {
                "cluster": {
                    "name": "demo",
                    "apiServerEndpoint": self.cluster["endpoint"],
                    "certificateAuthority": self.cluster["certificateAuthority"]["data"],
                    "cidr": self.cluster["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
                },
                "kubelet": {"flags": [f"--node-labels={labels}", *kubelet_flags]},
            },
        }
        self.ec2.create_launch_template(
            LaunchTemplateName=template,
            LaunchTemplateData={
                "ImageId": self.image,
                "IamInstanceProfile": {"Name": PROFILE},
                "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": [self.group["GroupId"]]}],
                "UserData": base64.b64encode(json.dumps(node_config).encode()).decode(),
            },
            TagSpecifications=[{"ResourceType": "launch-template", "Tags": aws_tags(TAGS)}],
        )
        subnet = next(s["SubnetId"] for s in self.subnets if s["AvailabilityZone"] == ZONE)
        source = {
            "LaunchTemplateSpecification": {"LaunchTemplateName": template, "Version": "$Latest"},
            "Overrides": [{"InstanceType": TYPE, "SubnetId": subnet}],
        }
        return self.ec2.create_fleet(
            Type="instant",
            TargetCapacitySpecification={
                "TotalTargetCapacity": count,
                "DefaultTargetCapacityType": "on-demand",
            },
            LaunchTemplateConfigs=[source],
            TagSpecifications=[{"ResourceType": "instance", "Tags": aws_tags(TAGS)}],
        )["Instances"][0]["InstanceIds"]

    def _claim(self, name, labels, annotations):
        return {
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodeClaim",
            "metadata": {
                "name": name,
                "labels": labels,
                "annotations": annotations,
                "finalizers": [FINALIZER],
                "ownerReferences": owned_by(self.pool),
            },
            "spec": self.pool["spec"]["template"]["spec"],
        }

    def _add_nodes(self, size):
        self._launch("karpenter.k8s.aws/1", size)
        wait_for(lambda: sum(map(is_ready, self.sandbox.get("nodes"))) == size, "the nodes")
        nodes = {f"default-{n:05}": node for n, node in enumerate(self.sandbox.get("nodes"))}
        annotations = POOL_STAMP | self.class_stamp
        annotations["karpenter.k8s.aws/instance-profile-name"] = PROFILE
        claims = [self._claim(name, LABELS, annotations) for name in nodes]
        self._write(claims)
        for claim, node in zip(claims, nodes.values(), strict=True):
            claim["status"] = {
                "providerID": node["spec"]["providerID"],
                "nodeName": node["metadata"]["name"],
                "imageID": self.image,
                "capacity": node["status"]["capacity"],
                "allocatable": node["status"]["allocatable"],
                "conditions": conditions("Launched", "Registered", "Initialized", "Consolidatable"),
            }
        self._write_status(claims)

        reached = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
        self._write(
            [
                {
                    "apiVersion": "v1",
                    "kind": "Node",
                    "metadata": {
                        "name": claim["status"]["nodeName"],
                        "labels": LABELS | reached,
                        "finalizers": [FINALIZER],
                        "ownerReferences": owned_by(claim | {"kind": "NodeClaim"}),
                    },
                }
                for claim in self.sandbox.get("nodeclaims")
            ]
        )
        wait_for(
            lambda: not any(node["spec"].get("taints") for node in self.sandbox.get("nodes")),
            "the nodes to open",
        )
