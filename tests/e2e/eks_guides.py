"""Our own equivalents of what two published EKS guides install, mistakes included."""

from workloads import deployment, node_class, node_pool


def allow(*actions, **more):
    return {"Effect": "Allow", "Action": list(actions), "Resource": "*", **more}


def policy(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def rule(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def unpinned(name, replicas, cpu, **pod):
    """A Deployment whose pods may go to any node."""
    made = deployment(name, replicas, cpu)
    made["spec"]["template"]["spec"] |= {"nodeSelector": {}} | pod
    return made


LOOKUPS = (
    "AvailabilityZones Instances InstanceTypes InstanceTypeOfferings LaunchTemplates "
    "SecurityGroups Subnets"
)
LAUNCHING = allow(
    *(f"ec2:Describe{things}" for things in LOOKUPS.split()),
    *(f"ec2:Create{thing}" for thing in ("Fleet", "LaunchTemplate", "Tags")),
    *("ec2:DeleteLaunchTemplate", "ec2:RunInstances", "iam:PassRole", "ssm:GetParameter"),
)

# The Terraform guide: chart 0.13, alpha objects, and no right to see images, prices or the cluster.

TERRAFORM_POLICY = policy(
    LAUNCHING,
    allow(
        "ec2:TerminateInstances", Condition={"StringLike": {"ec2:ResourceTag/Name": "*karpenter*"}}
    ),
)


def terraform_values(endpoint):
    role = {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/autoscaler"}
    return {
        "clusterName": "demo",
        "clusterEndpoint": endpoint,
        "aws": {"defaultInstanceProfile": "KarpenterNodeInstanceProfile"},
        "serviceAccount": {"annotations": role},
    }


def provisioner(name="default", **spec):
    return {
        "apiVersion": "karpenter.sh/v1alpha5",
        "kind": "Provisioner",
        "metadata": {"name": name},
        "spec": {
            "providerRef": {"name": "shared"},
            "requirements": [
                rule("karpenter.k8s.aws/instance-size", "NotIn", "large", "small", "micro", "nano"),
                rule("karpenter.k8s.aws/instance-family", "In", "r5", "m5", "c5"),
            ],
            "limits": {"resources": {"cpu": 100}},
            "ttlSecondsUntilExpired": 7 * 24 * 3600,
            "ttlSecondsAfterEmpty": 60,
        }
        | spec,
    }


def node_template(name="shared", cluster="demo", **spec):
    owned = {f"kubernetes.io/cluster/{cluster}": "owned"}
    return {
        "apiVersion": "karpenter.k8s.aws/v1alpha1",
        "kind": "AWSNodeTemplate",
        "metadata": {"name": name},
        "spec": {"subnetSelector": owned, "securityGroupSelector": owned} | spec,
    }


# The Rafay guide: chart 1.0, an account made beforehand, and no right to list instance profiles.

RAFAY_POLICY = policy(
    LAUNCHING,
    allow("ec2:DescribeImages", "ec2:DescribeSpotPriceHistory", "ec2:TerminateInstances"),
    allow(*(f"iam:{verb}InstanceProfile" for verb in ("Create", "Delete", "Get", "Tag"))),
    allow("iam:AddRoleToInstanceProfile", "iam:RemoveRoleFromInstanceProfile"),
    allow("eks:DescribeCluster", "pricing:GetProducts"),
)
RAFAY_VALUES = {
    "settings": {"clusterName": "karpenter-cluster"},
    "serviceAccount": {"name": "karpenter", "create": False},
    "tolerations": [{"key": "nodeInfra", "operator": "Exists"}],
    "replicas": 1,
}


def rafay_pool():
    pool = node_pool("default", limits={"cpu": 1000})
    pool["spec"]["template"]["spec"]["requirements"] = [
        rule("karpenter.sh/capacity-type", "In", "spot"),
        rule("karpenter.k8s.aws/instance-generation", "Gt", "2"),
        rule("karpenter.k8s.aws/instance-category", "In", "t"),
        rule("kubernetes.io/os", "In", "linux"),
        rule("kubernetes.io/arch", "In", "amd64"),
    ]
    pool["spec"]["disruption"] = {
        "consolidateAfter": "1m",
        "expireAfter": "720h",
        "budgets": [{"reasons": ["Drifted", "Empty"], "nodes": "100%"}],
    }
    return pool


def rafay_class(cluster):
    terms = [{"tags": {"cluster-name": cluster}}]
    return node_class(
        role="KarpenterNodeRole-Rafay",
        amiSelectorTerms=[{"alias": "al2@latest"}],
        subnetSelectorTerms=terms,
        securityGroupSelectorTerms=terms,
        tags={"email": "team@example.com", "env": "test"},
    )
