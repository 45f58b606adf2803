"""Manifests, IAM policies and helpers for the tests on OpenShift."""

import base64
import json

from harness import condition, is_ready, run, wait_for

INFRA = "demo-x7k2p"
CONTROL_PLANE = f"clusters-{INFRA}"
KMS_KEY = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"

LAUNCH = ["ec2:CreateFleet", "ec2:RunInstances"]
REMOVE = ["ec2:TerminateInstances", "ec2:DeleteLaunchTemplate"]
READ = [
    f"ec2:Describe{what}"
    for what in (
        *("Images", "Instances", "InstanceTypes", "InstanceTypeOfferings", "LaunchTemplates"),
        *("SecurityGroups", "SpotPriceHistory", "Subnets"),
    )
] + ["pricing:GetProducts", "iam:GetInstanceProfile"]


def allow(actions, resources="*", where=None):
    statement = {"Effect": "Allow", "Action": actions, "Resource": resources}
    return statement | ({"Condition": {"StringLike": where}} if where else {})


def ec2(*kinds):
    return [f"arn:aws:ec2:*:*:{kind}/*" for kind in kinds]


def only_what_is_tagged(key, value):
    """Statements that allow making and removing resources with this tag, and no others."""
    made = ec2("fleet", "instance", "launch-template", "network-interface", "volume")
    made += ec2("spot-instances-request")
    asked, has = {f"aws:RequestTag/{key}": value}, {f"aws:ResourceTag/{key}": value}
    return [
        allow([*READ, "ec2:DescribeCapacityReservations", "iam:ListInstanceProfiles"]),
        allow(LAUNCH, ec2("subnet", "security-group")),
        allow([*LAUNCH, "ec2:CreateLaunchTemplate"], made, asked),
        allow("ec2:CreateTags", made, asked | {"ec2:CreateAction": "*"}),
        allow("ec2:CreateTags", ec2("instance"), has),
        allow(REMOVE, ec2("instance", "launch-template"), has),
    ]


# What each platform grants to the controller.
POLICIES = {
    "day-2": [
        allow([*READ, *LAUNCH, "ec2:CreateLaunchTemplate", "ec2:DeleteLaunchTemplate"]),
        allow(["ec2:CreateTags", "iam:PassRole"]),
        allow("ec2:TerminateInstances", where={"ec2:ResourceTag/Name": "*karpenter*"}),
    ],
    "autonode": [
        *only_what_is_tagged("karpenter.sh/nodepool", "*"),
        allow(LAUNCH, ec2("image", "launch-template")),
        allow("iam:PassRole"),
    ],
    "rosa": [
        *only_what_is_tagged("red-hat-managed", "true"),
        allow(LAUNCH, ec2("image"), {"ec2:Owner": "531415883065"}),
        allow(LAUNCH, ec2("launch-template"), {"aws:ResourceTag/red-hat-managed": "true"}),
        allow("iam:PassRole", "arn:aws:iam::*:role/*-ROSA-Worker-Role"),
        allow("kms:*", where={"aws:ResourceTag/red-hat": "true"}),
    ],
}


def requirement(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


def pool(name, *requirements, node_class="default", labels=None, claim=None, **spec):
    ref = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": node_class}
    template = {
        "metadata": {"labels": labels or {}},
        "spec": {"nodeClassRef": ref, "requirements": list(requirements), **(claim or {})},
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": template, **spec},
    }


def openshift_class(name, **spec):
    return {
        "apiVersion": "karpenter.hypershift.openshift.io/v1",
        "kind": "OpenshiftEC2NodeClass",
        "metadata": {"name": name},
        "spec": spec,
    }


def copied_class():
    """An EC2NodeClass whose user data was copied once from a HyperShift NodePool."""
    headers = {
        "Authorization": "Bearer " + base64.b64encode(b"example-token").decode(),
        "TargetConfigVersionHash": "1a2b3c4d",
    }
    server = {
        "source": "https://ignition.demo.example.com/ignition",
        "httpHeaders": [{"name": name, "value": value} for name, value in headers.items()],
    }
    authority = {"source": "data:text/plain;base64," + base64.b64encode(b"example-ca").decode()}
    ignition = {
        "version": "3.2.0",
        "config": {"merge": [server]},
        "security": {"tls": {"certificateAuthorities": [authority]}},
    }
    return {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default", "namespace": "karpenter"},
        "spec": {
            "amiFamily": "Custom",
            "amiSelectorTerms": [{"id": "ami-0123456789abcdef0"}],
            "instanceProfile": f"{INFRA}-worker",
            "subnetSelectorTerms": [{"tags": {"kubernetes.io/role/internal-elb": "1"}}],
            "securityGroupSelectorTerms": [{"tags": {"Name": f"{INFRA}-default-sg"}}],
            "tags": {"Name": "karpenter-worker"},
            "userData": json.dumps({"ignition": ignition}) + "\n",
        },
    }


def workload(name, replicas=1, **pod):
    """Pods that ask for one CPU each."""
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"terminationGracePeriodSeconds": 0, "containers": [container], **pod},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}}
        | {"template": template},
    }


class Cluster:
    """A sandbox, as a user of `oc` sees it."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.get = sandbox.get

    def oc(self, *words, stdin=None, check=True):
        return run("oc", *words, env=self.sandbox.env, stdin=stdin, check=check)

    def management(self, *words):
        """`oc` on a hosted cluster's management side. Gives the output."""
        return self.oc("--kubeconfig", self.sandbox.dir / "management-kubeconfig", *words).stdout

    def apply(self, *objects, check=True):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        return self.oc("apply", "-f", "-", stdin=text, check=check)

    def patch(self, kind, name, change, check=True):
        return self.oc("patch", kind, name, "--type=merge", "-p", json.dumps(change), check=check)

    def table(self, *words):
        """`oc get`, as rows of words."""
        return [line.split() for line in self.oc("get", *words).stdout.splitlines()]

    def ready(self, kind, name):
        """Waits until the object is ready as it is now written."""

        def current():
            found = self.get(kind, name)
            seen = condition(found, "Ready").get("observedGeneration")
            return is_ready(found) and seen == found["metadata"]["generation"] and found

        return wait_for(current, f"{kind} {name} to be ready")

    def says(self, kind, name, type_, text):
        """Waits for the text in a condition's reason or message, and gives the condition."""

        def found():
            each = condition(self.get(kind, name), type_)
            return text in f"{each.get('reason')}: {each.get('message')}" and each

        return wait_for(found, f"{kind} {name} to say {text!r}")

    def told(self, name, text):
        """Waits for an event with the text about an object whose name starts so."""

        def found():
            return [
                event["message"]
                for event in self.get("events")
                if event["involvedObject"]["name"].startswith(name) and text in event["message"]
            ]

        return wait_for(found, f"an event about {name} with {text!r}")[0]

    def running(self, app, count):
        wait_for(
            lambda: len(self.sandbox.running_pods(f"app={app}")) == count,
            f"{count} pods of {app} to run",
        )

    def claims(self, pool_name):
        return self.get("nodeclaims", selector=f"karpenter.sh/nodepool={pool_name}")

    def instance_of(self, claim):
        instances = self.sandbox.instances(templates=True)
        return next(i for i in instances if claim["status"]["providerID"].endswith(i["id"]))

    def issued(self, count):
        """Waits until there are that many certificate requests, and all are issued."""
        wait_for(
            lambda: [row[-1] for row in self.table("csr")[1:]] == ["Approved,Issued"] * count,
            f"{count} certificates",
        )

    def request_certificate(self, name, node, names=None, **changes):
        """Files a request as the node's kubelet would, but for `changes`. `names` are to serve."""
        asked = {
            "user": f"system:node:{node}" if names else BOOTSTRAPPER,
            "groups": ["system:nodes"] if names else [],
            "organization": "system:nodes",
            "usage": "server auth" if names else "client auth",
        } | changes
        pem = run(
            *("openssl", "req", "-new", "-config", "/dev/null", "-noenc", "-keyout", "/dev/null"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-subj", f"/O={asked['organization']}/CN=system:node:{node}"),
            *(("-addext", f"subjectAltName={names}") if names else ()),
        ).stdout
        signer = "kubelet-serving" if names else "kube-apiserver-client-kubelet"
        request = {
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": name},
            "spec": {
                "signerName": f"kubernetes.io/{signer}",
                "usages": ["digital signature", asked["usage"]],
                "request": base64.b64encode(pem.encode()).decode(),
            },
        }
        identity = [f"--as={asked['user']}", *(f"--as-group={g}" for g in asked["groups"])]
        self.oc(*identity, "create", "--validate=false", "-f", "-", stdin=json.dumps(request))
