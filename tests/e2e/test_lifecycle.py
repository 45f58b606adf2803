"""The controller against a real control plane. Each test has a pool and a workload of its own."""

import pytest
from harness import condition, is_ready, wait_for
from workloads import deployment, node_class, node_pool


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    started = start_sandbox()
    started.apply(node_class())
    return started


@pytest.fixture(autouse=True)
def no_faults_left(sandbox):
    yield
    sandbox.clear_faults()


def claims(sandbox, pool):
    return sandbox.get("nodeclaims", selector=f"karpenter.sh/nodepool={pool}")


def instances(sandbox, pool, **options):
    everything = sandbox.instances(**options)
    return [each for each in everything if each["tags"].get("karpenter.sh/nodepool") == pool]


def await_pods(sandbox, name, count):
    wait_for(lambda: len(sandbox.running_pods(f"app={name}")) == count, f"{count} pods of {name}")


def events(sandbox, reason):
    return [each["message"] for each in sandbox.get("events") if each["reason"] == reason]


def test_a_pending_pod_gets_a_node_and_the_empty_node_goes(sandbox):
    sandbox.apply(node_pool("plain", disruption={"consolidateAfter": "0s"}), deployment("plain"))
    await_pods(sandbox, "plain", 1)
    [claim] = wait_for(lambda: list(filter(is_ready, claims(sandbox, "plain"))), "a ready claim")
    name, node = claim["metadata"]["name"], claim["status"]["nodeName"]
    row = sandbox.kubectl("get", "nodeclaim", name, "--no-headers").stdout.split()
    assert row[:3] + row[4:6] == [name, "m5.large", "on-demand", node, "True"]
    assert sandbox.get("node", node)["status"]["allocatable"]["cpu"] == "1930m"
    wait_for(lambda: instances(sandbox, "plain")[0]["tags"].get("Name") == node, "the Name tag")
    assert 'karpenter_nodes_created_total{nodepool="plain"' in sandbox.metrics()

    sandbox.kubectl("scale", "deployment/plain", "--replicas=0")
    wait_for(lambda: not claims(sandbox, "plain"), "the claim to go")
    assert sandbox.get("node", node) is None
    assert instances(sandbox, "plain") == []


def test_sold_out_spot_falls_back_to_other_spot_and_then_to_on_demand(sandbox):
    types = ["c5.large", "r5.large"]
    sandbox.fault("sold-out", capacity_type="spot", instance_type="c5.large")
    sandbox.apply(node_pool("spot", types, ["spot", "on-demand"]), deployment("spot", cpu="1500m"))
    await_pods(sandbox, "spot", 1)

    sandbox.fault("sold-out", capacity_type="spot")
    sandbox.kubectl("scale", "deployment/spot", "--replicas=2")
    await_pods(sandbox, "spot", 2)
    bought = [(each["capacityType"], each["type"]) for each in instances(sandbox, "spot")]
    assert bought == [("spot", "r5.large"), ("on-demand", "c5.large")]


def test_a_spot_only_pool_never_buys_on_demand(sandbox):
    sandbox.fault("sold-out", capacity_type="spot")
    sandbox.apply(node_pool("strict", ["m5a.large"], ["spot"]), deployment("strict"))
    wait_for(
        lambda: any(
            each["involvedObject"]["name"].startswith("strict-") and "m5a.large" in each["message"]
            for each in sandbox.get("events")
            if each["reason"] == "InsufficientCapacityError"
        ),
        "an event that names the type",
    )
    wait_for(lambda: not claims(sandbox, "strict"), "the claim to be given up")
    assert instances(sandbox, "strict", terminated=True) == []
    sandbox.kubectl("delete", "deployment/strict")


def test_a_pdb_holds_a_drain(sandbox):
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "guarded"},
        "spec": {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "guarded"}}},
    }
    sandbox.apply(node_pool("guarded"), deployment("guarded"), budget)
    await_pods(sandbox, "guarded", 1)
    [pod], [first] = sandbox.running_pods("app=guarded"), instances(sandbox, "guarded")

    sandbox.kubectl("delete", "node", pod["spec"]["nodeName"], "--wait=false")
    # Seven refusals take longer than the shortest drain.
    refused = 'karpenter_pods_eviction_requests_total{code="429"} '
    wait_for(
        lambda: int((sandbox.metrics() + refused + "0").split(refused)[1].split()[0]) >= 7, "429s"
    )
    assert any("guarded" in message for message in events(sandbox, "FailedDraining"))
    assert [each["metadata"]["uid"] for each in sandbox.running_pods("app=guarded")] == [
        pod["metadata"]["uid"]
    ]
    assert [each["state"] for each in instances(sandbox, "guarded")] == ["running"]

    sandbox.kubectl("delete", "pdb/guarded")
    wait_for(lambda: sandbox.get("node", pod["spec"]["nodeName"]) is None, "the drain to end")
    await_pods(sandbox, "guarded", 1)
    assert first["id"] not in [each["id"] for each in instances(sandbox, "guarded")]


def test_a_restart_of_the_api_server_loses_nothing(sandbox):
    sandbox.apply(node_pool("outage"), deployment("outage", cpu="1500m"))
    await_pods(sandbox, "outage", 1)

    def fleet():
        return {each["metadata"]["uid"] for each in sandbox.get("nodeclaims")}

    before, pid = fleet(), sandbox.pid()
    sandbox.kill("apiserver")
    wait_for(lambda: "karpenter_cluster_state_synced 0" in sandbox.metrics(), "it to notice")
    sandbox.start("apiserver")

    sandbox.kubectl("scale", "deployment/outage", "--replicas=2")
    await_pods(sandbox, "outage", 2)
    assert sandbox.pid() == pid
    assert before < fleet()
    assert len(instances(sandbox, "outage", terminated=True)) == 2


def test_kill_9_between_the_launch_and_its_record_leaves_one_instance(sandbox):
    sandbox.apply(node_pool("crash"))
    wait_for(lambda: is_ready(sandbox.get("nodepool", "crash")), "the pool")
    sandbox.fault("hold", action="CreateFleet")
    sandbox.apply(deployment("crash"))
    [launched] = wait_for(lambda: instances(sandbox, "crash"), "the launch")
    sandbox.kill()
    assert "providerID" not in claims(sandbox, "crash")[0].get("status", {})

    sandbox.clear_faults()
    sandbox.start()
    await_pods(sandbox, "crash", 1)
    [claim] = claims(sandbox, "crash")
    assert claim["status"]["providerID"].endswith(launched["id"])
    assert [each["id"] for each in instances(sandbox, "crash", terminated=True)] == [launched["id"]]


def test_an_instance_that_never_joins_is_replaced(sandbox):
    sandbox.restart(controller_env={"REGISTRATION_TIMEOUT": "20s"})
    sandbox.fault("never-join", times=1)
    sandbox.apply(node_pool("mute"), deployment("mute"))
    await_pods(sandbox, "mute", 1)
    wait_for(lambda: len(claims(sandbox, "mute")) == 1, "the first claim to go")
    states = [each["state"] for each in instances(sandbox, "mute", terminated=True)]
    assert states == ["terminated", "running"]
    (told,) = wait_for(lambda: events(sandbox, "RegistrationFailed"), "the event")
    assert "did not join within 20s" in told and "node role has access" in told


def test_only_this_clusters_leaked_instances_are_collected(sandbox):
    ec2 = sandbox.client("ec2")
    ready = wait_for(lambda: is_ready(c := sandbox.get("ec2nc", "default")) and c, "the class")
    image = next(
        each["id"]
        for each in ready["status"]["amis"]
        if any(rule.get("values") == ["amd64"] for rule in each["requirements"])
    )
    ec2.create_launch_template(LaunchTemplateName="by-hand", LaunchTemplateData={"ImageId": image})

    def leak(cluster):
        tags = {
            "eks:eks-cluster-name": cluster,
            f"kubernetes.io/cluster/{cluster}": "owned",
            "karpenter.sh/nodepool": "leaky",
            "karpenter.k8s.aws/ec2nodeclass": "default",
        }
        where = {"InstanceType": "m5.large", "SubnetId": ready["status"]["subnets"][0]["id"]}
        template = {"LaunchTemplateName": "by-hand", "Version": "$Latest"}
        return ec2.create_fleet(
            Type="instant",
            TargetCapacitySpecification={
                "TotalTargetCapacity": 1,
                "DefaultTargetCapacityType": "on-demand",
            },
            LaunchTemplateConfigs=[{"LaunchTemplateSpecification": template, "Overrides": [where]}],
            TagSpecifications=[
                {
                    "ResourceType": "instance",
                    "Tags": [{"Key": k, "Value": v} for k, v in tags.items()],
                }
            ],
        )["Instances"][0]["InstanceIds"][0]

    # The foreign one is older, so the pass that takes ours would have taken it too.
    foreign = leak("demo-2")
    leak("demo")
    wait_for(lambda: len(instances(sandbox, "leaky")) == 1, "the leak to be collected", timeout=200)
    [left] = instances(sandbox, "leaky")
    assert (left["id"], left["state"]) == (foreign, "running")
    assert len(left["tags"].keys() & {"Name", "karpenter.sh/nodeclaim"}) == 0


def test_a_selector_that_matches_nothing_is_explained_on_class_pool_and_pod(sandbox):
    sandbox.apply(
        node_class("typo", subnetSelectorTerms=[{"tags": {"karpenter.sh/discovery": "dmeo"}}]),
        node_pool("typo", class_name="typo"),
    )

    def says_why(kind, check):
        return "dmeo" in condition(sandbox.get(kind, "typo"), check).get("message", "")

    wait_for(lambda: says_why("ec2nodeclass", "SubnetsReady"), "the class to say why")
    wait_for(lambda: says_why("nodepool", "NodeClassReady"), "the pool to say why")
    sandbox.apply(deployment("typo"))
    wait_for(
        lambda: any("dmeo" in each for each in events(sandbox, "FailedScheduling")), "an event"
    )
    assert claims(sandbox, "typo") == []
