"""The Terraform module, with moto for AWS and a sandbox for the cluster."""

import json
import os
import re
import shutil
import socket
import urllib.request

import chart
import pytest
from harness import CLEAN_ENV, ROOT, is_ready, run, wait_for
from workloads import deployment, node_class, node_pool

MODULE = ROOT / "deploy/terraform"
MOTO_ACCOUNT = "123456789012"
ISSUER = "oidc.example.com/id/1"


class Tofu:
    """A root module that calls ours."""

    def __init__(self, folder, moto, kubeconfig, proxy):
        self.folder, self.kubeconfig = folder, kubeconfig
        mirror = folder / "mirror"
        (folder / "tofurc").write_text(
            f'provider_installation {{\n  filesystem_mirror {{\n    path = "{mirror}"\n  }}\n}}\n'
        )
        self.env = CLEAN_ENV | {
            "HOME": str(folder),
            "TF_CLI_CONFIG_FILE": str(folder / "tofurc"),
            "AWS_ENDPOINT_URL": moto.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            # Whatever is not meant for loopback is refused there.
            "HTTP_PROXY": proxy,
            "HTTPS_PROXY": proxy,
            "NO_PROXY": "127.0.0.1",
        }
        # The mirror has the providers of .env/ under the names that this program gives them.
        (folder / "main.tf.json").write_text(json.dumps({"provider": {"aws": {}}}))
        (host,) = set(re.findall(r"provider\[([^/]+)/", self("providers")))
        (installed,) = (ROOT / ".env/plugins").iterdir()
        shutil.copytree(installed, mirror / host, copy_function=os.symlink)

    def __call__(self, command, *words, check=True):
        argv = ["tofu", f"-chdir={self.folder}", command, "-no-color", *words]
        done = run(*argv, env=self.env, check=check)
        return done.stdout if check else done

    def configure(self, **variables):
        helm = {"kubernetes": {"config_path": str(self.kubeconfig)}}
        root = {
            "provider": {"aws": {"skip_metadata_api_check": True}, "helm": helm},
            "module": {
                "tenon": {"source": "./" + self.module(), "cluster_name": "demo", **variables}
            },
            "output": {"all": {"value": "${module.tenon}"}},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(root))

    def module(self):
        if not (self.folder / "tenon").exists():
            (self.folder / "tenon").symlink_to(ROOT)
        return f"tenon/{MODULE.relative_to(ROOT)}"


@pytest.fixture
def tofu(tmp_path, moto, start_sandbox):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sandbox = start_sandbox(no_controller=True)
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield Tofu(tmp_path, moto, sandbox.dir / "kubeconfig", proxy), sandbox


def printed(*flags):
    place = ["--cluster-name=demo", "--region=us-east-1", f"--account={MOTO_ACCOUNT}"]
    return json.loads(run("tenon", "iam", *place, *flags).stdout)


def in_order(value):
    """The provider stores a list of one as that one, and the others in any order."""
    if isinstance(value, dict):
        return {key: in_order(each) for key, each in sorted(value.items())}
    if isinstance(value, list):
        return in_order(value[0]) if len(value) == 1 else sorted(map(in_order, value), key=str)
    return value


def test_the_module_is_formatted():
    run("tofu", "fmt", "-check", "-diff", MODULE)


def test_the_module_validates_applies_and_destroys(tofu, moto):
    tofu, sandbox = tofu
    iam, ec2, sqs, events = map(moto.client, ["iam", "ec2", "sqs", "events"])

    def eks(collection):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return json.load(opener.open(f"{moto.url}/clusters/demo/{collection}"))

    def discovered():
        wanted = [{"Name": "key", "Values": ["karpenter.sh/discovery"]}]
        return {tag["ResourceId"] for tag in ec2.describe_tags(Filters=wanted)["Tags"]}

    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    group = ec2.describe_security_groups()["SecurityGroups"][0]["GroupId"]
    # No node runs the release's pods.
    tofu.configure(subnet_ids=[subnet], security_group_ids=[group], wait=False, namespace="tenon")
    tofu("init")
    tofu("validate")
    sandbox.kubectl("delete", "-f", ROOT / "deploy/warnings.yaml", "--ignore-not-found")
    tofu("apply", "-auto-approve")

    made = json.loads(tofu("output", "-json"))["all"]["value"]
    granted = iam.get_role_policy(RoleName="KarpenterControllerRole-demo", PolicyName="tenon")
    assert in_order(granted["PolicyDocument"]) == in_order(printed("--interruption-queue=demo"))
    assert discovered() == {subnet, group}
    [entry], [association] = eks("access-entries"), eks("pod-identity-associations")
    assert (entry["principalArn"], entry["type"]) == (made["node_role_arn"], "EC2_LINUX")
    assert [association[key] for key in ("namespace", "serviceAccount", "roleArn")] == [
        "tenon",
        "karpenter",
        made["controller_role_arn"],
    ]

    patterns = [json.loads(rule["EventPattern"]) for rule in events.list_rules()["Rules"]]
    assert len(patterns) == 5
    warning = "EC2 Spot Instance Interruption Warning"
    events.put_events(Entries=[{"Source": "aws.ec2", "DetailType": warning, "Detail": "{}"}])
    queue = sqs.get_queue_url(QueueName=made["queue_name"])["QueueUrl"]
    [message] = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    assert json.loads(message["Body"])["detail-type"] == warning

    # The release's settings, account and roles are all that the controller needs.
    chart.Release(sandbox, "karpenter", "tenon", sandbox.dir / "kubeconfig").start()
    sandbox.apply(node_class(role=made["node_role_name"]), node_pool("web"), deployment("web"))
    wait_for(lambda: sandbox.running_pods("app=web"), "the pod")
    wait_for(lambda: all(map(is_ready, sandbox.get("nodeclaims"))), "the claim")
    assert sandbox.calls("GetQueueUrl")
    sandbox.stop()

    # The other identity, and every feature, as a plan.
    key, parameter = (f"arn:aws:{each}" for each in ("kms:r:1:key/a", "ssm:r:1:parameter/a"))
    other = f"arn:aws:iam::{MOTO_ACCOUNT}:role/other"
    features = ["aliases", "eks", "placement-groups", "prices", "profiles", "reservations"]
    tofu.configure(
        identity="irsa",
        oidc_provider_arn=f"arn:aws:iam::{MOTO_ACCOUNT}:oidc-provider/{ISSUER}",
        features=[*features, "zonal-shift"],
        kms_key_arns=[key],
        ssm_parameter_arns=[parameter],
        other_node_role_arns=[other],
        wait=False,
        namespace="tenon",
    )
    tofu("plan", "-refresh=false", "-out=plan")
    changes = json.loads(tofu("show", "-json", "plan"))["resource_changes"]
    planned = {(each["type"], each["name"]): each["change"]["after"] for each in changes}
    roles = ["--node-role", other, made["node_role_name"]]
    everything = printed("--with=all", "--kms-key", key, "--ssm-parameter", parameter, *roles)
    assert in_order(json.loads(planned["aws_iam_role_policy", "controller"]["policy"])) == in_order(
        everything
    )
    [trust] = json.loads(planned["aws_iam_role", "controller"]["assume_role_policy"])["Statement"]
    assert (
        trust["Condition"]["StringEquals"][f"{ISSUER}:sub"]
        == "system:serviceaccount:tenon:karpenter"
    )
    assert made["controller_role_arn"] in planned["helm_release", "tenon"]["values"][0]
    assert planned["aws_eks_pod_identity_association", "controller"] is None

    tofu("destroy", "-auto-approve", "-refresh=false")
    assert iam.list_roles()["Roles"] == events.list_rules()["Rules"] == eks("access-entries") == []
    assert eks("pod-identity-associations") == []
    assert not sqs.list_queues().get("QueueUrls") and not discovered()
    assert sandbox.get("deployments", namespace="tenon") == []
    assert len(sandbox.get("nodeclaims")) == 1  # The CRDs stay, and with them the nodes.
