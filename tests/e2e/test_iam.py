"""What `tenon iam` prints. The other tests run the controller under it: see `Sandbox.up`."""

import json

import pytest
from harness import ACCOUNT, ROOT, printed_policy, run
from workloads import node_class


def statements(*flags):
    return {each["Sid"]: each for each in json.loads(printed_policy(*flags))["Statement"]}


def for_classes(tmp_path, *classes, flags=()):
    (tmp_path / "classes.json").write_text(json.dumps(classes))
    return statements("-f", tmp_path / "classes.json", *flags)


def services(found):
    return {action.split(":")[0] for each in found.values() for action in each["Action"]}


def test_the_policy_in_deploy_is_the_one_that_is_printed():
    printed = run("tenon", "iam", "--cluster-name=CLUSTER", "--with=all").stdout
    assert printed == (ROOT / "deploy/iam-policy.json").read_text()


def test_it_fits_a_managed_policy():
    flags = ["--with=all", "--kms-key=alias/a", "--ssm-parameter=/a"]
    policy = printed_policy(*flags, cluster="a-cluster-with-a-name-of-forty-character")
    assert len("".join(policy.split())) <= 6144


def test_a_plain_class_needs_only_to_launch(tmp_path):
    plain = node_class(amiFamily="AL2023", amiSelectorTerms=[{"id": "ami-1"}], instanceProfile="p")
    del plain["spec"]["role"]
    found = for_classes(tmp_path, plain, flags=["--node-role=workers", "--without=eks,prices"])
    assert services(found) == {"ec2", "iam"}
    assert [sid for sid, each in found.items() if "iam:" in str(each["Action"])] == [
        "PassNodeRoles"
    ]
    assert found["PassNodeRoles"]["Resource"] == [f"arn:aws:iam::{ACCOUNT}:role/workers"]


def test_each_class_adds_what_it_uses(tmp_path):
    key = "arn:aws:kms:us-east-1:444455556666:key/1234abcd-12ab-34cd-56ef-1234567890ab"
    found = for_classes(
        tmp_path,
        node_class("a", placementGroupSelector={"name": "racks"}),
        node_class(
            "b",
            role="team/nodes",
            amiFamily="Custom",
            amiSelectorTerms=[{"ssmParameter": "/images/latest"}],
            capacityReservationSelectorTerms=[{"id": "cr-1"}],
            blockDeviceMappings=[{"deviceName": "/dev/xvda", "ebs": {"kmsKeyID": key}}],
        ),
    )
    assert set(found) - set(statements()) == {
        "DescribePlacementGroups",
        "LaunchIntoPlacementGroups",
        "DescribeReservations",
        "LaunchIntoReservations",
        "ReadOwnParameters",
        "EncryptVolumes",
    }
    assert found["EncryptVolumes"]["Resource"] == [key]
    assert found["ReadOwnParameters"]["Resource"] == [
        f"arn:aws:ssm:us-east-1:{ACCOUNT}:parameter/images/latest"
    ]
    roles = [arn.split(":role/")[1] for arn in found["PassNodeRoles"]["Resource"]]
    assert roles == ["KarpenterNodeRole-demo", "team/nodes"]


def test_the_region_decides_the_partition():
    policy = printed_policy("--with=all", "--region=cn-north-1")
    assert policy.count("arn:") == policy.count("arn:aws-cn:") > 0


def test_a_dry_run_only_reads():
    found = statements("--with=all", "--dry-run")
    verbs = {action.split(":")[1][:3] for each in found.values() for action in each["Action"]}
    assert verbs == {"Des", "Get", "Lis"} and "sqs" not in services(found)


@pytest.mark.parametrize(
    ("flags", "spec", "complaint"),
    [
        (["--cluster-name", 'a", "*'], {}, "is not a cluster's name"),
        (["--region", "us-east-1a"], {}, "is not a region"),
        (["--account", "1234"], {}, "12 digits"),
        (["--interruption-queue", "https://queue/demo"], {}, "not a URL"),
        (["--with", "spot"], {}, "choose from all, aliases"),
        ([], {"role": "*"}, 'EC2NodeClass default: role is "*"'),
        ([], {"role": "${cluster}"}, "neither a name nor an ARN"),
        ([], {"instanceProfile": "workers"}, "name it with --node-role"),
    ],
)
def test_bad_input_gives_one_line_and_no_policy(flags, spec, complaint):
    argv = ["tenon", "iam", "--cluster-name=demo", "-f", "-", *flags]
    done = run(*argv, stdin=json.dumps(node_class(**spec)), check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert complaint in done.stderr
