"""`tenon check`: what it finds, where, and that it refuses no more than the API server does."""

import copy
import json
import re

import pytest
import yaml
from harness import ROOT, printed_policy, run
from workloads import deployment, node_class, node_pool

CLAIM = "spec.template.spec"
RULES = f"{CLAIM}.requirements"
BUDGETS = "spec.disruption.budgets"
POD = "spec.template.spec"
AWS = "karpenter.k8s.aws/instance-"
REMOVED = object()


def changed(document, path, value):
    """A copy with `value` at `a.b[0].c`. The index after a list's last adds an item."""
    document = copy.deepcopy(document)
    *steps, last = (int(s) if s.isdigit() else s for s in re.findall(r"[^.\[\]]+", path))
    parent = document
    for step in steps:
        parent = parent.setdefault(step, {}) if isinstance(parent, dict) else parent[step]
    if value is REMOVED:
        del parent[last]
    elif isinstance(parent, list) and last == len(parent):
        parent.append(value)
    else:
        parent[last] = value
    return document


def rule(key, operator, *values, **more):
    return {"key": key, "operator": operator, "values": list(values), **more}


POOL = changed(node_pool("web"), f"{RULES}[0]", rule("kubernetes.io/arch", "In", "amd64"))
CLASS = node_class(amiSelectorTerms=[{"alias": "al2023@v20251201"}])
APP = deployment("web")
PROVISIONER = {
    "apiVersion": "karpenter.sh/v1alpha5",
    "kind": "Provisioner",
    "metadata": {"name": "old"},
    "spec": {"providerRef": {"name": "old"}, "ttlSecondsAfterEmpty": 30},
}
BETA_POOL = {
    "apiVersion": "karpenter.sh/v1beta1",
    "kind": "NodePool",
    "metadata": {"name": "beta"},
    "spec": {
        "template": {
            "spec": {
                "nodeClassRef": {"name": "default"},
                "requirements": POOL["spec"]["template"]["spec"]["requirements"],
            }
        }
    },
}
OPENSHIFT_CLASS = {
    "apiVersion": "karpenter.hypershift.openshift.io/v1",
    "kind": "OpenshiftEC2NodeClass",
    "metadata": {"name": "own"},
    "spec": {"tags": {"team": "a"}},
}
OVERLAY = {
    "apiVersion": "karpenter.sh/v1alpha1",
    "kind": "NodeOverlay",
    "metadata": {"name": "discount"},
    "spec": {"requirements": [], "priceAdjustment": "-10%"},
}
VALUES = {"settings": {"clusterName": "demo", "interruptionQueue": "demo"}}
DISK = "spec.blockDeviceMappings"
IGNITION = json.dumps(
    {
        "ignition": {
            "version": "3.2.0",
            "config": {
                "merge": [
                    {
                        "source": "https://ignition.example.com",
                        "httpHeaders": [{"name": "Authorization", "value": "Bearer abc"}],
                    }
                ]
            },
        }
    }
)
CUSTOM = node_class(amiFamily="Custom", amiSelectorTerms=[{"id": "ami-1"}])


def disk(**ebs):
    return [{"deviceName": "/dev/xvda", "ebs": ebs}]


# The document, a change, and the words that the one finding must have.
REFUSED_BY_THE_SERVER = [
    (POOL, "spec.disruption.consolidateAftr", "1m", "no such field here; remove it"),
    (POOL, "spec.disruption.consolidationPolicty", "WhenEmpty", "mean consolidationPolicy?"),
    (POOL, "spec.disruption.consolidationPolicy", "WhenUnderutilized", "v1 calls it"),
    (POOL, "spec.taints", [], f"move it to {CLAIM}.taints"),
    (POOL, f"{CLAIM}.kubelet", {"maxPods": 9}, "in the EC2NodeClass"),
    (POOL, f"{CLAIM}.expireAfter", "30d", "such as 720h"),
    (POOL, f"{CLAIM}.nodeClassRef.group", REMOVED, "is missing"),
    (POOL, f"{RULES}[1].values[0]", 5, "put it in quotes"),
    (POOL, f"{RULES}[0].operator", "in", "did you mean In?"),
    (POOL, f"{RULES}[0].values", "amd64", "must be a list"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu", "In"), "at least one value"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu", "Gt", "1", "2"), "exactly one whole number"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu", "Gt", "many"), "exactly one whole number"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu", "In", "4", minValues=2), "minValues"),
    (POOL, f"{RULES}[2]", rule("karpenter.sh/zone", "Exists"), "is restricted"),
    (POOL, "spec.weight", 101, "100 or less"),
    (POOL, "spec.weight", "10", "remove the quotes"),
    (POOL, "spec.limits.cpu", "12 cores", "a quantity"),
    (POOL, BUDGETS, [{"nodes": 5}], "put it in quotes"),
    (POOL, BUDGETS, [{"nodes": "5", "schedule": "@daily"}], "set both or neither"),
    (POOL, BUDGETS, [{"nodes": "5"}, {"reasons": ["Empty", "Empty"]}], "listed twice"),
    (POOL, "metadata.name", "Web", "small letters"),
    (POOL, "metadata.lables", {"a": "b"}, "did you mean labels?"),
    (CLASS, "spec.instanceProfile", "workers", "exactly one of role and instanceProfile"),
    (CLASS, "spec.amiFamily", "AL2", "the alias's family"),
    (CLASS, "spec.subnetSelectorTerms", [], "is empty"),
    (CLASS, "spec.kubelet.evictionSoft", {"pid.available": "5%"}, "evictionSoftGracePeriod"),
    (CLASS, "spec.tags", {"karpenter.sh/nodepool": "a"}, "reserved"),
    (CLASS, DISK, disk(volumeSize="<size>", volumeType="gp3"), "<size> is a placeholder"),
    (CUSTOM, "spec.amiSelectorTerms[0].id", "", "a variable that was not set"),
    (OVERLAY, "spec.price", "1.5", "price"),
    (OPENSHIFT_CLASS, DISK, disk(volumeSizeGiB="<n>", volumeType="GP3"), "<n> is a placeholder"),
    (PROVISIONER, "spec.ttlSecondsUntilExpird", 9, "did you mean ttlSecondsUntilExpired?"),
    (APP, "spec.template.selector", {"matchLabels": {"a": "b"}}, "spec.nodeSelector"),
    (APP, f"{POD}.toleration", [], "did you mean tolerations?"),
    (APP, f"{POD}.containers[0].requests", {"cpu": 1}, "move it under resources"),
    (APP, f"{POD}.containers[0].resources.requests.cpu", "1 core", "quantity"),
]
OTHER_ERRORS = [
    (POOL, "kind", "NodePol", "did you mean NodePool?"),
    (POOL, "apiVersion", "karpenter.sh/v2", "karpenter.sh/v1"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}famly", "In", "m5"), f"did you mean {AWS}family?"),
    (POOL, BUDGETS, [{"schedule": "61 * * * *", "duration": "1h"}], "61"),
    (CLASS, DISK, disk(volumeSize="9Gi", volumeType="gp3", kmsKeyID="<key>"), "not a KMS key"),
    (CUSTOM, "spec.userData", IGNITION + IGNITION, "JSON"),
    (CUSTOM, "spec.userData", "#" * 20_000, "16384"),
    (OPENSHIFT_CLASS, DISK, disk(volumeSizeGiB=9, volumeType="GP3", kmsKeyID="x"), "not a KMS key"),
    (BETA_POOL, "spec.disruption.ttlSecondsAfterEmpty", 30, "no such field"),
]
WARNINGS = [
    (POOL, "metadata.namespace", "karpenter", "is ignored"),
    (POOL, f"{CLAIM}.nodeLabels", {"a": "b"}, "move the labels"),
    (POOL, "spec.labels", {"a": "b"}, "move the labels"),
    (POOL, "spec.disruption.expireAfter", "9h", "move it there"),
    (
        POOL,
        f"{CLAIM}.startupTaints",
        [{"key": "karpenter.sh/unregistered", "effect": "NoExecute"}],
        "only the kubelet",
    ),
    (POOL, f"{CLAIM}.nodeClassRef.kind", "OpenshiftEC2NodeClass", "kind EC2NodeClass"),
    (POOL, f"{CLAIM}.nodeClassRef.name", "<class>", "<class> is a placeholder"),
    (POOL, f"{CLAIM}.nodeClassRef.name", "defualt", "did you mean default?"),
    (POOL, f"{RULES}[1]", REMOVED, "Spot is preferred"),
    (POOL, f"{RULES}[0]", REMOVED, "arm64"),
    (POOL, f"{RULES}[2]", rule("karpenter.sh/instance-size", "In", "large"), f"{AWS}size"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}size", "In", "large", "xlarg"), "did you mean xlarge?"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}family", "In", "m6g"), "so nothing is launched"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu", "Gt", "9000"), "so nothing is launched"),
    (POOL, f"{RULES}[2]", rule("kubernetes.io/arch", "In", "arm64"), "contradicts"),
    (POOL, f"{RULES}[2]", rule(f"{AWS}cpu-manufacturer", "Exists", minValues=9), "have only"),
    (POOL, f"{RULES}[2]", rule("kubernetes.io/zone", "In", "a"), "topology.kubernetes.io/zone"),
    (POOL, BUDGETS, [{"nodes": "9"}, {"nodes": "0%"}], "block everything"),
    (POOL, BUDGETS, [{"nodes": "0", "schedule": "@daily", "duration": "24h"}], "block everything"),
    (POOL, BUDGETS, [{"nodes": "1", "reasons": ["Empty"]}], "any number of nodes"),
    (POOL, "spec.limits.memory", 1000, "add a unit"),
    (POOL, "spec.limits.cpus", 10, "did you mean cpu?"),
    (CLASS, "spec.role", "KarpenterNodeRole-${CLUSTER_NAME}", "envsubst"),
    (CLASS, "spec.subnetSelectorTerms", [{"tags": {"a": "{{{ .name }}}"}}], "only Rafay"),
    (CLASS, "spec.subnetSelectorTerms", [{"tags": {"kubernetes.io/cluster/a": "owned"}}], "public"),
    (CLASS, DISK, disk(volumeSize="9Gi"), "add volumeType"),
    (CUSTOM, "spec.userData", IGNITION, "Ignition token"),
    (OPENSHIFT_CLASS, "metadata.name", "default", "undoes changes"),
    (OPENSHIFT_CLASS, DISK, disk(volumeSizeGiB=9), "add volumeType"),
    (PROVISIONER, "spec.requirements", [rule(f"{AWS}cpu", "Gt", "9000")], "nothing is launched"),
    (BETA_POOL, BUDGETS, [{"nodes": "0"}], "block everything"),
    (APP, f"{POD}.nodeSelector", {"karpenter.sh/nodepool": "wbe"}, "no pool in the files"),
    (APP, f"{POD}.containers[0].args", ["oc adm certificate approve $x"], "become a node"),
    (VALUES, "settings.interuptionQueue", "a", "did you mean interruptionQueue?"),
    (VALUES, "settings.clusterEndpoint", "https://kubernetes.default.svc", "a booting node"),
    (VALUES, "aws.defaultInstanceProfile", "a", "only Provisioners"),
    (VALUES, "dnsPolicy", "ClusterFirst", "write Default"),
]
VALID = [
    (POOL, BUDGETS, [{"nodes": "0", "schedule": "0 0 * * *", "duration": "23h59m"}, {}]),
    (POOL, BUDGETS, []),
    (POOL, "spec.limits", {"cpu": 1000, "memory": "1Ti", "example.com/dongle": "4"}),
    (POOL, "spec.weight", None),
    (POOL, "status", {"nodes": 3}),
    (POOL, f"{RULES}[2]", rule("example.com/team", "Exists")),
    (POOL, f"{RULES}[2]", rule(f"{AWS}gpu-count", "DoesNotExist")),
    (CLASS, "spec.userData", "#!/bin/bash\necho ${HOME} <input> {{x}}"),
    (CLASS, "spec.tags", {"team": "ü" * 200}),
    (CLASS, "spec.subnetSelectorTerms", [{"id": "subnet-1", "tags": None}]),
    (APP, f"{POD}.hostUsers", False),
    (OVERLAY, "spec.weight", 5),
]


def check(*documents, flags=("-o", "json")):
    return run("tenon", "check", "-f", "-", *flags, stdin=yaml.dump_all(documents), check=False)


def findings(*documents, notes=False):
    done = check(*documents)
    report = json.loads(done.stdout)
    assert done.returncode == (report["errors"] > 0)
    return [each for each in report["findings"] if notes or each["severity"] != "note"]


def among_others(document):
    """With a pool and a class that have nothing wrong, unless it is one itself."""
    same = (document.get("metadata", {}).get("name"), document.get("kind"))
    return [
        document,
        *(each for each in (POOL, CLASS) if each["kind"] != same[1] or same[0] == "beta"),
    ]


@pytest.mark.parametrize(
    ("severity", "document", "path", "value", "words"),
    [("error", *case) for case in REFUSED_BY_THE_SERVER + OTHER_ERRORS]
    + [("warning", *case) for case in WARNINGS],
    ids=lambda each: each[:30] if isinstance(each, str) else "",
)
def test_each_mistake_gives_one_finding(severity, document, path, value, words):
    found = findings(*among_others(changed(document, path, value)))
    assert [each["severity"] for each in found if each["severity"] in ("error", severity)] == [
        severity
    ], found
    assert any(words in f"{each['cause']}; {each['fix']}" for each in found), found


def test_what_is_valid_gives_nothing():
    for document, path, value in VALID:
        assert findings(*among_others(changed(document, path, value))) == [], path
    policy = json.loads(printed_policy("--interruption-queue=demo"))
    assert findings(policy, POOL, CLASS, VALUES, notes=True) == []
    assert run("tenon", "check", "--strict", "-f", ROOT / "examples").returncode == 0
    assert run("tenon", "check", "-f", ROOT / "deploy").returncode == 0


def test_the_api_server_agrees(start_sandbox):
    sandbox = start_sandbox(no_controller=True)
    served = sandbox.kubectl("get", "crds", "-o", "name").stdout
    if "openshiftec2nodeclasses" not in served:
        sandbox.kubectl("apply", "-f", ROOT / "deploy/crds/openshiftec2nodeclasses.yaml")
        sandbox.kubectl("wait", "crds", "--all", "--for=condition=Established")

    def accepted(cases):
        objects = []
        for i, (document, path, value, *_) in enumerate(cases):
            if document not in (BETA_POOL, VALUES):
                named = changed(document, "metadata.name", f"case-{i}")
                objects.append(changed(named, path, value))
        argv = ["create", "--dry-run=server", "-o", "name", "-f", "-"]
        done = sandbox.kubectl(*argv, stdin=yaml.dump_all(objects), check=False)
        return len(objects), done.stdout.split(), done.stderr

    assert accepted(REFUSED_BY_THE_SERVER)[1] == []
    count, names, complaints = accepted(WARNINGS + VALID)
    assert len(names) == count, complaints
    sandbox.down()


def test_an_unknown_kind_is_not_passed_in_silence():
    [found] = findings(POOL | {"kind": "ＮｏｄｅＰｏｏｌ"})
    assert found["severity"] == "warning" and "NodePool" in found["fix"]


def test_a_policy_is_held_against_what_the_classes_need():
    actions = ["ec2:CreateFleet", "ec2:Describe*", "ec2:*LaunchTemplate", "ec2:RunInstance"]
    by_name = {"StringLike": {"ec2:ResourceTag/Name": "*karpenter*"}}
    policy = {
        "Statement": [
            {"Effect": "Allow", "Action": [*actions, "ec2:CreateTags", "iam:*"], "Resource": "*"},
            {"Effect": "Allow", "Action": "ec2:TerminateInstances", "Condition": by_name},
        ]
    }
    assert [each["cause"] for each in findings(policy, CLASS)] == [
        "the controller also needs ec2:RunInstances, ssm:GetParameter",
        "there is no action ec2:RunInstance",
        "only instances with such a Name can be terminated, and others would run on",
    ]
    assert len(findings(policy, node_class(tags={"Name": "karpenter"}))) == 2


def test_spot_is_judged_by_the_chart_values_and_the_pods():
    spot = changed(POOL, f"{RULES}[1].values", ["spot"])
    assert findings(spot) == findings(spot, VALUES) == []
    [found] = findings(spot, changed(VALUES, "settings.interruptionQueue", ""))
    assert "no interruption queue" in found["cause"]
    pinned = changed(APP, f"{POD}.nodeSelector", {"node.kubernetes.io/instance-type": "t3.large"})
    [found] = findings(spot, pinned)
    assert "only Spot" in found["cause"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_file_is_reported_with_its_lines(tmp_path, encoding):
    wrong = changed(changed(POOL, "spec.weight", 0), "spec.limits", {"memory": 9})
    texts = {
        "a.yaml": "kind: NodePool: web\n",
        "b.yaml": yaml.dump_all([CLASS, wrong]),
        "c.json": json.dumps({"kind": "List", "items": [APP, wrong]}, indent=1),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")

    def place(name, word):
        lines = texts[name].splitlines()
        return f"{tmp_path / name}:{next(i for i, s in enumerate(lines, 1) if word in s)}"

    done = run("tenon", "check", "-f", tmp_path, check=False)
    assert re.findall(r"(?m)^(\S+): (error|warning)", done.stdout) == [
        (place("a.yaml", "kind"), "error"),
        (place("b.yaml", "memory"), "warning"),
        (place("b.yaml", "weight"), "error"),
        (place("c.json", "weight"), "error"),
        (place("c.json", "memory"), "warning"),
    ]
    assert "NodePool web: spec.weight: 0 is too small\n  fix: write 1 or more\n" in done.stdout
    assert done.stdout.endswith("\n3 files: 3 errors, 2 warnings.\n") and done.returncode == 1


def test_warnings_fail_only_when_strict_and_names_stay_text():
    odd = changed(POOL, "spec.limits", {"cp\x1b": 1})
    assert [check(odd, flags=flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    assert "cp\\u001b" in check(odd, flags=[]).stdout


@pytest.mark.parametrize(
    ("words", "stdin"), [([], ""), (["-f", "absent"], ""), (["-f", "-"], "a: b")]
)
def test_nothing_to_check_gives_one_line(words, stdin):
    done = run("tenon", "check", *words, stdin=stdin, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
