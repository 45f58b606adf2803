"""The sandbox by itself, driven by AWS's and Kubernetes' own clients."""

import base64
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml
from aws_models import check_exchange, check_traffic
from botocore.exceptions import ClientError
from harness import CLEAN_ENV, ROOT, Sandbox, is_ready, run, wait_for

COMPONENTS = ["etcd", "apiserver", "controller-manager", "scheduler", "simulator"]
IMAGE = "/aws/service/eks/optimized-ami/1.29/amazon-linux-2023/x86_64/nvidia/recommended/image_id"
DISCOVERY = [{"Name": "tag:karpenter.sh/discovery", "Values": ["demo"]}]


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    return start_sandbox(no_controller=True, record=True, iam_policy=None)


def launch(sandbox, name, instance_type="m5.large", cluster_name="demo"):
    """Launches one instance labelled `test=name`, as a controller would."""
    ec2 = sandbox.client("ec2")
    cluster = sandbox.client("eks").describe_cluster(name="demo")["cluster"]
    node_config = {
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {
            "cluster": {
                "name": cluster_name,
                "apiServerEndpoint": cluster["endpoint"],
                "certificateAuthority": cluster["certificateAuthority"]["data"],
                "cidr": cluster["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
            },
            "kubelet": {"flags": [f"--node-labels=test={name}"]},
        },
    }
    group = ec2.describe_security_groups(Filters=DISCOVERY)["SecurityGroups"][0]["GroupId"]
    subnets = ec2.describe_subnets(Filters=DISCOVERY)["Subnets"]
    ec2.create_launch_template(
        LaunchTemplateName=name,
        LaunchTemplateData={
            "ImageId": sandbox.client("ssm").get_parameter(Name=IMAGE)["Parameter"]["Value"],
            "IamInstanceProfile": {"Name": "KarpenterNodeInstanceProfile"},
            "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": [group]}],
            "UserData": base64.b64encode(json.dumps(node_config).encode()).decode(),
        },
    )
    fleet = ec2.create_fleet(
        Type="instant",
        TargetCapacitySpecification={"TotalTargetCapacity": 1, "DefaultTargetCapacityType": "spot"},
        LaunchTemplateConfigs=[
            {
                "LaunchTemplateSpecification": {"LaunchTemplateName": name, "Version": "$Latest"},
                "Overrides": [
                    {"InstanceType": instance_type, "SubnetId": s["SubnetId"]} for s in subnets
                ],
            }
        ],
    )
    return fleet["Instances"][0]["InstanceIds"][0]


def pod(name, node_label, limits=None, annotations=None):
    container = {"name": "main", "image": "none", "resources": {"limits": limits or {}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"nodeSelector": {"test": node_label}, "containers": [container]},
    }


def processes_of(folder):
    """The live processes that were started in a sandbox's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == folder:
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_an_instance_becomes_a_node_that_runs_pods_and_vanishes_with_it(sandbox):
    instance = launch(sandbox, "gpu", "g4dn.xlarge")
    sandbox.apply(
        pod("trainer", "gpu", limits={"nvidia.com/gpu": 1}),
        pod("job", "gpu", annotations={"sandbox.tenon.sh/run-for": "1s"}),
    )
    wait_for(lambda: is_ready(sandbox.get("pod", "trainer")), "the pod to run")
    wait_for(lambda: sandbox.get("pod", "job")["status"]["phase"] == "Succeeded", "the job")
    [node] = sandbox.get("nodes", selector="test=gpu")
    zone = node["metadata"]["labels"]["topology.kubernetes.io/zone"]
    assert node["spec"]["providerID"] == f"aws:///{zone}/{instance}"
    assert sandbox.get("lease", node["metadata"]["name"], "kube-node-lease")

    sandbox.kubectl("delete", "pod", "trainer", "job", "--timeout=120s")
    ended = sandbox.aws("ec2", "terminate-instances", "--instance-ids", instance, admin=False)
    assert ended["TerminatingInstances"][0]["CurrentState"]["Name"] == "shutting-down"
    wait_for(lambda: not sandbox.get("nodes", selector="test=gpu"), "the node to go")


def test_wrong_user_data_gives_no_node_and_says_why(sandbox):
    launch(sandbox, "stray", cluster_name="other")
    wait_for(lambda: 'is "other", not "demo"' in sandbox.command("instances").stdout, "the cause")
    assert sandbox.get("nodes", selector="test=stray") == []


def test_a_fault_strikes_the_controllers_keys_until_it_is_cleared(sandbox):
    sandbox.fault("fail", action="DescribeSubnets", code="Blocked")
    refused = sandbox.aws("ec2", "describe-subnets", admin=False, check=False)
    assert refused.returncode != 0 and "(Blocked)" in refused.stderr
    assert len(sandbox.client("ec2").describe_subnets()["Subnets"]) == 3
    assert "Blocked" in sandbox.command("fault", "list").stdout

    sandbox.clear_faults()
    assert len(sandbox.aws("ec2", "describe-subnets", admin=False)["Subnets"]) == 3
    assert [call["outcome"] for call in sandbox.calls("DescribeSubnets")] == ["Blocked", "ok"]


def test_the_controllers_account_has_only_the_shipped_roles(sandbox):
    def can(*what):
        kubeconfig = sandbox.dir / "sandbox-state/controller.kubeconfig"
        return (
            sandbox.kubectl(
                "--kubeconfig", kubeconfig, "auth", "can-i", *what, check=False
            ).returncode
            == 0
        )

    assert can("create", "nodeclaims")
    assert not can("get", "secrets")


def test_a_restarted_api_server_has_its_data_and_its_kubelets(sandbox):
    launch(sandbox, "survivor")
    [node] = wait_for(lambda: sandbox.get("nodes", selector="test=survivor"), "the node")
    # kube-controller-manager does not try again to lift a taint if the API server was away.
    name = node["metadata"]["name"]
    wait_for(lambda: not sandbox.get("node", name)["spec"].get("taints"), "its taint to go")
    sandbox.restart("apiserver")
    sandbox.apply(pod("after", "survivor"))
    wait_for(lambda: is_ready(sandbox.get("pod", "after")), "the pod to run")


def test_every_simulated_action_speaks_as_the_aws_models_say(sandbox):
    ec2, iam, sts, sqs = map(sandbox.client, ["ec2", "iam", "sts", "sqs"])
    tags = [{"Key": "a", "Value": "<&>"}]
    instance = launch(sandbox, "models")
    wait_for(lambda: sandbox.get("nodes", selector="test=models"), "the node")

    vpc = ec2.describe_vpcs()["Vpcs"][0]["VpcId"]
    subnet = ec2.create_subnet(
        VpcId=vpc, AvailabilityZone="us-east-1d", CidrBlock="127.16.192.0/28"
    )
    ec2.create_security_group(GroupName="more", Description="more", VpcId=vpc)
    image = ec2.register_image(Name="my-image", Architecture="x86_64")["ImageId"]
    ec2.enable_image_deprecation(ImageId=image, DeprecateAt=time.time())
    ec2.create_placement_group(GroupName="racks", Strategy="partition")
    reservation = ec2.create_capacity_reservation(
        InstanceType="m5.large",
        InstancePlatform="Linux/UNIX",
        AvailabilityZone="us-east-1d",
        InstanceCount=1,
    )["CapacityReservation"]["CapacityReservationId"]
    ec2.run_instances(
        ImageId=image,
        InstanceType="m5.large",
        SubnetId=subnet["Subnet"]["SubnetId"],
        Placement={"GroupName": "racks"},
        MinCount=1,
        MaxCount=1,
    )
    sandbox.command("reserve", kind="capacity-block", instance_type="p4d.24xlarge", tag="a=b")
    sandbox.command("publish-images", deprecate=True)
    for event in ("health", "impaired", "spot-warning"):
        sandbox.event(event, instance)
    ec2.create_tags(Resources=[instance], Tags=tags)
    assert (
        tags[0]
        in ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]["Tags"]
    )
    ec2.delete_tags(Resources=[instance], Tags=tags)
    for listing in (
        "instances",
        "instance_status",
        "placement_groups",
        "capacity_reservations",
        "launch_templates",
        "availability_zones",
        "instance_type_offerings",
        "spot_price_history",
    ):
        getattr(ec2, f"describe_{listing}")()
    ec2.describe_images(IncludeDeprecated=True)
    types = ec2.get_paginator("describe_instance_types").paginate().build_full_result()
    known = json.loads((ROOT / "data/instance-types.json").read_text())["InstanceTypes"]
    assert sorted(types["InstanceTypes"], key=lambda each: each["InstanceType"]) == [
        {key: value for key, value in each.items() if key != "Extra"}
        for each in sorted(known, key=lambda each: each["InstanceType"])
    ]
    ec2.cancel_capacity_reservation(CapacityReservationId=reservation)
    ec2.delete_launch_template(LaunchTemplateName="models")
    ec2.terminate_instances(InstanceIds=[instance])

    role = iam.create_role(RoleName="nodes", Path="/team/", AssumeRolePolicyDocument="{}")["Role"]
    assert iam.get_role(RoleName="nodes")["Role"] == role
    profile = {"InstanceProfileName": "nodes"}
    iam.create_instance_profile(**profile, Path="/team/", Tags=tags)
    iam.add_role_to_instance_profile(**profile, RoleName="nodes")
    iam.get_instance_profile(**profile)
    iam.list_instance_profiles(MaxItems=1)
    with pytest.raises(iam.exceptions.DeleteConflictException):
        iam.delete_instance_profile(**profile)
    iam.remove_role_from_instance_profile(**profile, RoleName="nodes")
    iam.delete_instance_profile(**profile)
    session = {"RoleArn": role["Arn"], "RoleSessionName": "test"}
    sts.get_caller_identity()
    sts.assume_role(**session)
    sts.assume_role_with_web_identity(**session, WebIdentityToken="sandbox-identity-token")

    queue = {"QueueUrl": sqs.get_queue_url(QueueName="demo")["QueueUrl"]}
    sqs.send_message(**queue, MessageBody="hello")
    first, second = sqs.receive_message(**queue, MaxNumberOfMessages=2, AttributeNames=["All"])[
        "Messages"
    ]
    sqs.delete_message(**queue, ReceiptHandle=first["ReceiptHandle"])
    sqs.delete_message_batch(
        **queue, Entries=[{"Id": "a", "ReceiptHandle": second["ReceiptHandle"]}]
    )
    with pytest.raises(sqs.exceptions.QueueDoesNotExist):
        sqs.get_queue_url(QueueName="other")

    sandbox.client("ssm").put_parameter(Name="/mine", Value=image, Type="String")
    sandbox.client("pricing").get_products(ServiceCode="AmazonEC2")
    shifts = sandbox.client("arc-zonal-shift")
    cluster = {
        "resourceIdentifier": sandbox.client("eks").describe_cluster(name="demo")["cluster"]["arn"]
    }
    shift = shifts.start_zonal_shift(**cluster, awayFrom="use1-az1", expiresIn="1h", comment="test")
    assert shifts.get_managed_resource(**cluster)["zonalShifts"][0]["appliedStatus"] == "APPLIED"
    shifts.cancel_zonal_shift(zonalShiftId=shift["zonalShiftId"])
    with pytest.raises(ClientError, match="ResourceNotFoundException"):
        sandbox.client("eks").describe_cluster(name="other")

    checked = {
        action for action, each in check_traffic(sandbox) if 0 < each["response"]["status"] < 300
    }
    simulated = yaml.safe_load((ROOT / "sandbox/aws/parameters.yaml").read_text())
    del simulated["shapes"]
    assert checked == {f"{service}:{name}" for service in simulated for name in simulated[service]}


@pytest.mark.parametrize(
    ("form", "reply"),
    [
        ("Filters.1.Name=state", "<subnetSet/>"),
        ("Filter.0.Name=state", "<subnetSet/>"),
        ("MaxResults=1", "<subnetSet/>"),
        ("MaxResults=5", "<subnets/>"),
        ("MaxResults=5", "<subnetSet><item><state>melted</state></item></subnetSet>"),
    ],
)
def test_the_model_check_notices_a_wrong_request_or_reply(form, reply):
    def check(form, reply):
        root = 'DescribeSubnetsResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"'
        return check_exchange(
            {"headers": {}, "body": f"Action=DescribeSubnets&Version=2016-11-15&{form}"},
            {"status": 200, "body": f"<{root}><requestId/>{reply}</DescribeSubnetsResponse>"},
        )

    assert check("MaxResults=5", "<subnetSet/>") == "ec2:DescribeSubnets"
    with pytest.raises(AssertionError):
        check(form, reply)


def test_up_leaves_a_running_sandbox_alone(sandbox):
    again = sandbox.command("up", check=False)
    assert again.returncode == 1 and "is running" in again.stderr
    assert sorted(processes_of(sandbox.dir)) == sorted(map(sandbox.pid, COMPONENTS))


def test_down_stops_its_own_processes_and_no_heir_to_their_ids(sandbox):
    sandbox.kill("scheduler")
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            # What `down` would find if the scheduler's id had gone to this process.
            record = (sandbox.dir / "sandbox-state/etcd.process").read_text().split(" ", 1)[1]
            (sandbox.dir / "sandbox-state/scheduler.process").write_text(
                f"{bystander.pid} {record}"
            )
            (sandbox.dir / "scheduler.pid").write_text(str(bystander.pid))
            sandbox.down()
            assert bystander.poll() is None
        finally:
            bystander.kill()
    assert processes_of(sandbox.dir) == []
    assert "is down" in sandbox.command("instances", check=False).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_up_leaves_nothing_running(tmp_path, how):
    with subprocess.Popen(["tenon-sandbox", "up", "--dir", tmp_path], env=CLEAN_ENV) as up:
        wait_for((tmp_path / "apiserver.pid").exists, "the API server to be started")
        up.send_signal(how)
    assert up.returncode != 0
    wait_for(lambda: not processes_of(tmp_path), "its processes to end")


def test_a_failed_up_quotes_the_log_and_leaves_nothing_running(tmp_path):
    failed = Sandbox(tmp_path).command("up", controller_env="KUBECONFIG=/nowhere", check=False)
    assert failed.returncode == 1
    assert "the controller has stopped" in failed.stderr and "/nowhere" in failed.stderr
    assert processes_of(tmp_path) == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["up", "--prices", "input"], "--prices"),
        (["up", "--iam-policy", "input"], "--iam-policy"),
        (["up", "--prices", "absent.csv"], "absent.csv"),
        (["up", "--cluster-name", "a b"], "--cluster-name"),
        (["up", "--controller-env", "A"], "KEY=VALUE"),
        (["up"], "would be overwritten"),
        (["down"], "holds no sandbox"),
        (["fault", "gremlins"], "kind of fault"),
        (["fault", "lag"], "--delay"),
        (["fault", "throttle", "--zone", "us-east-1a"], "--zone"),
    ],
)
def test_bad_input_is_refused_before_anything_is_touched(tmp_path, monkeypatch, words, complaint):
    monkeypatch.chdir(tmp_path)
    for name in ("input", "kubeconfig"):
        Path(name).write_text("mine")
    refused = run("tenon-sandbox", *words, "--dir", ".", check=False)
    assert refused.returncode == 1 and complaint in refused.stderr
    assert sorted(os.listdir()) == ["input", "kubeconfig"]
    assert Path("kubeconfig").read_text() == "mine"
