"""The Helm chart: what it renders, and what the API server makes of that."""

import json

import chart
import pytest
import yaml
from harness import is_ready, run, wait_for
from workloads import deployment, node_class, node_pool

NAMED = {"settings": {"clusterName": "demo"}}


def pod_of(objects):
    (found,) = (each for (kind, _), each in objects.items() if kind == "Deployment")
    return found["spec"]["template"]["spec"]


def variables_of(values):
    entries = pod_of(chart.render(values))["containers"][0]["env"]
    variables = {each["name"]: each.get("value") for each in entries}
    assert len(variables) == len(entries), "a name is repeated"
    return variables


def test_names_and_the_selector_are_karpenters():
    values = NAMED | {"serviceMonitor": {"enabled": True}}
    objects = chart.render(values, "--api-versions=monitoring.coreos.com/v1")
    kinds = "Deployment Service ServiceAccount PodDisruptionBudget ServiceMonitor ClusterRole Role"
    assert {(kind, "karpenter") for kind in kinds.split()} <= set(objects)
    assert {("ClusterRole", "karpenter-core"), ("Role", "karpenter-dns")} <= set(objects)
    assert not [name for _, name in objects if "openshift" in name]
    assert objects["Deployment", "karpenter"]["spec"]["selector"]["matchLabels"] == {
        "app.kubernetes.io/name": "karpenter",
        "app.kubernetes.io/instance": "karpenter",
    }
    assert ("Deployment", "nodes-karpenter") in chart.render(NAMED, name="nodes")


def test_the_newest_spelling_wins_and_false_and_zero_count():
    oldest = {
        "clusterName": "oldest",
        "clusterEndpoint": "https://oldest.example.com",
        "aws": {"defaultInstanceProfile": "oldest"},
        "controller": {"batchMaxDuration": "3s", "image": "karpenter:v0.13.1"},
        "webhook": {"enabled": True},
    }
    alpha = {"clusterName": "alpha", "interruptionQueueName": "alpha", "tags": {"team": "a"}}
    newest = {"clusterName": "{{ .Release.Name }}", "ignoreDRARequests": False}
    assert variables_of(oldest)["CLUSTER_NAME"] == "oldest"
    assert variables_of(oldest | {"settings": {"aws": alpha}})["CLUSTER_NAME"] == "alpha"
    settings = newest | {"aws": alpha, "vmMemoryOverheadPercent": 0}
    wanted = {
        "CLUSTER_NAME": "karpenter",
        "CLUSTER_ENDPOINT": "https://oldest.example.com",
        "INTERRUPTION_QUEUE": "alpha",
        "AWS_DEFAULT_INSTANCE_PROFILE": "oldest",
        "PROVISIONER_TAGS": '{"team":"a"}',
        "BATCH_MAX_DURATION": "3s",
        "IGNORE_DRA_REQUESTS": "false",
        "VM_MEMORY_OVERHEAD_PERCENT": "0",
    }
    assert wanted.items() <= variables_of(oldest | {"settings": settings}).items()
    assert "karpenter" not in pod_of(chart.render(oldest))["containers"][0]["image"]


def test_a_setting_that_is_null_is_left_to_env_from():
    variables = variables_of({"settings": {"clusterName": "demo"}})
    assert not {"ISOLATED_VPC", "BATCH_MAX_DURATION", "RESERVED_ENIS"} & set(variables)


def test_the_users_variables_replace_the_charts():
    env = [{"name": "LOG_LEVEL", "value": level} for level in ("error", "debug")]
    env.append({"name": "LEADER_ELECTION_NAME", "value": "mine"})
    values = NAMED | {"controller": {"env": env}}
    assert variables_of(values)["LOG_LEVEL"] == "debug"
    rules = chart.render(values)["Role", "karpenter"]["rules"]
    assert ["mine"] in [rule.get("resourceNames") for rule in rules]


@pytest.mark.parametrize(
    ("values", "replicas"),
    [(NAMED, 2), ({"clusterName": "a"}, 1), ({"clusterName": "a", "replicas": 0}, 0)],
)
def test_replicas(values, replicas):
    assert chart.render(values)["Deployment", "karpenter"]["spec"]["replicas"] == replicas


def test_on_openshift_no_id_is_fixed_and_no_name_is_needed():
    values = {"podSecurityContext": {"fsGroup": 1000, "runAsUser": 1000}}
    pod = pod_of(chart.render(values, "--api-versions=security.openshift.io/v1"))
    assert pod["securityContext"] == {"seccompProfile": {"type": "RuntimeDefault"}}
    security = pod["containers"][0]["securityContext"]
    assert security["runAsNonRoot"] and not {"runAsUser", "runAsGroup"} & set(security)


def test_a_dry_run_only_reads_and_shares_no_name():
    values = NAMED | {"fullnameOverride": "karpenter", "serviceAccount": {"name": "karpenter"}}
    dry = chart.render(values | {"dryRun": True}, "--set=openshift.enabled=true")
    assert not set(dry) & set(chart.render(values, "--set=openshift.enabled=true"))
    verbs = {v for each in dry.values() for rule in each.get("rules", []) for v in rule["verbs"]}
    assert verbs == {"get", "list", "watch"}
    assert {"name": "DRY_RUN", "value": "true"} in pod_of(dry)["containers"][0]["env"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({}, "--set settings.clusterName=NAME"),
        ({"clusterName": "a", "aws": {"assumeRoleARN": "arn"}}, "assumeRoleARN is not supported"),
        ({"clusterName": "a", "batchMaxDuration": "10"}, "batchMaxDuration"),
        ({"clusterName": "a", "vmMemoryOverheadPercent": 7.5}, "vmMemoryOverheadPercent"),
    ],
)
def test_wrong_values_are_refused(settings, complaint):
    values = json.dumps({"settings": settings})
    done = run("helm", "template", chart.CHART, "-f", "-", stdin=values, check=False)
    assert done.returncode != 0 and complaint in done.stderr


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    return start_sandbox(no_controller=True)


@pytest.fixture(scope="module")
def release(sandbox):
    sandbox.kubectl("create", "namespace", "karpenter")
    level = "pod-security.kubernetes.io/enforce=restricted"
    sandbox.kubectl("label", "namespace", "karpenter", level)
    sandbox.kubectl("delete", "crd", "nodeclaims.karpenter.sh")
    return chart.install(sandbox, NAMED).start()


def test_its_pods_pass_the_restricted_level(sandbox, release):
    wait_for(lambda: len(sandbox.get("pods", namespace="karpenter")) == 2, "both pods")
    plain = sandbox.kubectl("run", "plain", "-n", "karpenter", "--image=none", check=False)
    assert "violates PodSecurity" in plain.stderr


def test_misspelt_pools_work_and_are_warned_about(sandbox, release):
    pool = node_pool("misspelt", labels={"one": "1"}, capacity=["spot"])
    pool["spec"]["disruption"] = {"expireAfter": "24h", "budgets": [{"reasons": ["Empty"]}]}
    claim = pool["spec"]["template"]["spec"]
    claim["nodeLabels"] = {"two": "2"}
    claim["nodeClassRef"]["kind"] = "OpenshiftEC2NodeClass"
    claim["startupTaints"] = [{"key": "karpenter.sh/unregistered", "effect": "NoExecute"}]
    claim["requirements"][:1] = [
        {"key": "karpenter.sh/instance-family", "operator": "In", "values": ["m5"]},
        {"key": "karpenter.sh/instance-size", "operator": "In", "values": ["xlarge"]},
    ]

    def warnings_on_apply():
        done = sandbox.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pool))
        return done.stderr.splitlines()

    assert len(wait_for(warnings_on_apply, "the admission policy")) == 9
    sandbox.apply(node_class(), pool, deployment("misspelt"))
    wait_for(lambda: sandbox.running_pods("app=misspelt"), "the pod")
    (made,) = sandbox.get("nodeclaims")
    wanted = {"one": "1", "two": "2", "node.kubernetes.io/instance-type": "m5.xlarge"}
    assert wanted.items() <= made["metadata"]["labels"].items()
    assert made["spec"]["expireAfter"] == "24h"

    stored = sandbox.get("nodepool", "misspelt")
    assert is_ready(stored) and stored["metadata"]["generation"] == 1
    events = [e for e in sandbox.get("events") if e["involvedObject"]["name"] == "misspelt"]
    assert sorted(e["reason"] for e in events if e["type"] == "Warning") == [
        "IgnoredStartupTaint",
        "MisplacedExpireAfter",
        *["MisplacedLabels"] * 2,
        *["MisspeltRequirement"] * 2,
        "NoInterruptionQueue",
        *["UnlimitedDisruption"] * 2,
        "UnpinnedImage",
        "WrongNodeClassKind",
    ]
    assert not [each for each in sandbox.log_entries() if each["level"] == "ERROR"]

    # The advice can be followed in place, and then there is nothing to say.
    fixed = yaml.dump(node_pool("misspelt"))
    assert sandbox.kubectl("apply", "-f", "-", stdin=fixed).stderr == ""


def test_it_upgrades_its_own_crds_takes_others_when_told_and_deletes_none(sandbox, release):
    def crd(name):
        return sandbox.get("crd", f"{name}.karpenter.sh")

    def owner(name):
        return crd(name)["metadata"].get("annotations", {}).get("meta.helm.sh/release-name")

    assert (owner("nodeclaims"), owner("nodepools")) == ("karpenter", None)
    assert "crds.takeOver=true" in release.notes

    sandbox.kubectl(
        *("patch", "crd", "nodeclaims.karpenter.sh", "--type=json"),
        '--patch=[{"op": "remove", "path": "/spec/names/categories"}]',
    )
    chart.install(sandbox, NAMED)
    assert crd("nodeclaims")["spec"]["names"]["categories"] == ["karpenter"]

    flags = ["--set=crds.takeOver=true", "--take-ownership", "--force-conflicts"]
    chart.install(sandbox, NAMED, *flags)
    assert owner("nodepools") == "karpenter"

    run("helm", "uninstall", "karpenter", "-n", "karpenter", env=sandbox.env)
    for name in ("nodeclaims", "nodepools"):
        assert "deletionTimestamp" not in crd(name)["metadata"]
