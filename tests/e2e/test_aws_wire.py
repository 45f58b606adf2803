"""Makes the controller use every AWS action that it has, and holds the traffic to AWS's models."""

import json

from aws_models import check_traffic
from harness import is_ready, printed_policy, wait_for
from workloads import deployment, node_class, node_pool

ACTIONS = {
    "ec2": """CreateFleet CreateLaunchTemplate CreateTags DeleteLaunchTemplate
        DescribeCapacityReservations DescribeImages DescribeInstances DescribeInstanceStatus
        DescribeInstanceTypeOfferings DescribeInstanceTypes DescribeLaunchTemplates
        DescribePlacementGroups DescribeSecurityGroups DescribeSpotPriceHistory DescribeSubnets
        RunInstances TerminateInstances""",
    "iam": """AddRoleToInstanceProfile CreateInstanceProfile DeleteInstanceProfile
        GetInstanceProfile ListInstanceProfiles RemoveRoleFromInstanceProfile""",
    "sts": "AssumeRole AssumeRoleWithWebIdentity",
    "ssm": "GetParameter",
    "pricing": "GetProducts",
    "sqs": "DeleteMessage GetQueueUrl ReceiveMessage",
    "eks": "DescribeCluster",
    "arc-zonal-shift": "GetManagedResource",
}
DENIALS = {"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"}
EVERY_FIELD = {
    "associatePublicIPAddress": False,
    "blockDeviceMappings": [
        {
            "deviceName": "/dev/xvda",
            "ebs": {
                "deleteOnTermination": True,
                "encrypted": True,
                "iops": 4000,
                "kmsKeyID": "alias/nodes",
                "snapshotID": "snap-0123456789abcdef0",
                "throughput": 250,
                "volumeInitializationRate": 200,
                "volumeSize": "50Gi",
                "volumeType": "gp3",
            },
        }
    ],
    "connectionTracking": {"tcpEstablishedTimeout": 600, "udpStreamTimeout": 90, "udpTimeout": 45},
    "context": "a-context",
    "cpuOptions": {"nestedVirtualization": "disabled"},
    "detailedMonitoring": True,
    "ipPrefixCount": 1,
    "networkInterfaces": [{"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"}],
    "placementGroupSelector": {"name": "racks"},
    "tags": {"team": "a&b = <ü>+%"},
}
# Each pool's class, instance type and capacity type.
POOLS = {
    "full": ("full", "m5.large", "on-demand"),
    "spot": ("reserving", "m6i.large", "spot"),
    "default": ("reserving", "c5.large", "reserved"),
    "capacity-block": ("reserving", "p4d.24xlarge", "reserved"),
    "interruptible": ("reserving", "r5.large", "reserved"),
}


def test_every_request_and_reply_follows_the_aws_models(start_sandbox, tmp_path):
    sandbox = start_sandbox(
        record=True, credentials="web-identity", controller_env={"ENABLE_ZONAL_SHIFT": "true"}
    )
    sandbox.client("ec2").create_placement_group(GroupName="racks", Strategy="partition")
    manifests = [
        node_class("full", **EVERY_FIELD),
        node_class("reserving", capacityReservationSelectorTerms=[{"tags": {"for": "tenon"}}]),
    ]
    for name, (class_name, instance_type, capacity) in POOLS.items():
        if capacity == "reserved":
            sandbox.command("reserve", kind=name, instance_type=instance_type, tag="for=tenon")
        manifests += [node_pool(name, [instance_type], [capacity], class_name), deployment(name)]
    sandbox.apply(*manifests)

    wait_for(lambda: len(sandbox.running_pods()) == len(POOLS), "a pod in each pool")
    wait_for(lambda: all(map(is_ready, sandbox.get("nodeclaims"))), "the claims")
    wait_for(lambda: sandbox.calls("CreateTags"), "an instance to be named")
    launched = {each["type"]: each for each in sandbox.instances()}
    assert {t: each["capacityType"] for t, each in launched.items()} == {
        instance_type: capacity for _, instance_type, capacity in POOLS.values()
    }
    assert launched["m5.large"]["tags"]["team"] == EVERY_FIELD["tags"]["team"]

    # A successor looks its instance profiles up. This one signs in through a profile's role.
    config = tmp_path / "config"
    config.write_text(
        f"[default]\nrole_arn = {sandbox.env['AWS_ROLE_ARN']}\nsource_profile = keys\n"
        "[profile keys]\naws_access_key_id = SANDBOXCONTROLLERKEY\n"
        "aws_secret_access_key = sandbox-controller-secret\n"
    )
    sandbox.restart(controller_env={"AWS_CONFIG_FILE": config, "AWS_WEB_IDENTITY_TOKEN_FILE": ""})
    wait_for(lambda: sandbox.calls("GetInstanceProfile"), "the successor to look")
    sandbox.kubectl("delete", "deployments,nodepools,ec2nodeclasses", "--all", "--timeout=180s")
    assert sandbox.instances() == []

    used = {
        action
        for action, each in check_traffic(sandbox)
        if "SANDBOXADMINISTRATOR" not in each["request"]["headers"].get("authorization", "")
    }
    assert used == {f"{service}:{name}" for service in ACTIONS for name in ACTIONS[service].split()}

    # The policy has nothing to spare. These two are asked for within other calls.
    statements = json.loads(printed_policy("--with=all"))["Statement"]
    granted = {action for each in statements for action in each["Action"]}
    assert granted - used == {"iam:PassRole", "iam:TagInstanceProfile"}
    assert not {each["outcome"] for each in sandbox.calls()} & DENIALS
