"""Input far beyond real use, and secrets that must not get out."""

import json
import resource
import subprocess

import pytest
from harness import CLEAN_ENV, condition, wait_for
from workloads import deployment, node_class, node_pool

MANY = 3000
# Far above what a refusal needs, and far below what believing the input would take.
MEMORY_CAP, CPU_CAP = 2 << 30, 60


def expression(key, operator="Exists", **rest):
    return {"matchExpressions": [{"key": key, "operator": operator, **rest}]}


def pod_term(at):
    return {"topologyKey": f"key-{at}", "labelSelector": {"matchLabels": {"app": f"a{at}"}}}


def absurd_specs():
    """Each is a part of a pod's spec that the API server accepts."""
    many = range(MANY)
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"

    def container(**fields):
        return {"containers": [{"name": "main", "image": "none", **fields}]}

    terms = [expression(f"key-{at}") for at in many]
    spread = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
    return {
        "size": container(resources={"requests": {"cpu": "9e15", "memory": "7Ei"}}),
        "devices": container(resources={"limits": {f"example.com/d{at}": 1 for at in many}}),
        "selector": {"nodeSelector": {f"key-{at}": "v" for at in many}},
        "terms": {"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}}},
        "preferences": {
            "affinity": {
                "nodeAffinity": {preferred: [{"weight": 1, "preference": t} for t in terms]}
            }
        },
        "affinities": {
            "affinity": {
                "podAffinity": {
                    preferred: [{"weight": 1, "podAffinityTerm": pod_term(at)} for at in many]
                }
            }
        },
        "spreads": {"topologySpreadConstraints": [pod_term(at) | spread for at in many]},
    }


def absurd_pods():
    plain = {"containers": [{"name": "main", "image": "none"}]}
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": plain | spec}
        for name, spec in absurd_specs().items()
    ]


def run_capped(*argv):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP, CPU_CAP))
        # A sanitizer reserves terabytes that it never touches.
        if "san/bin" not in CLEAN_ENV["PATH"]:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    argv = [str(word) for word in argv]
    return subprocess.run(argv, env=CLEAN_ENV, text=True, capture_output=True, preexec_fn=cap)


def alias_bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
    return "\n".join(["kind: Pod", "l0: &l0 [x]", *levels])


REFUSED = {
    "aliases": (alias_bomb(), "alias"),
    "yaml nesting": ("a: " + "[" * 1_000_000, "deep"),
    "json nesting": ('{"a":' * 100_000 + "1" + "}" * 100_000, "deep"),
}


@pytest.mark.parametrize("command", ["plan", "check", "convert"])
@pytest.mark.parametrize("name", REFUSED)
def test_a_file_past_a_limit_is_refused_under_a_cap(tmp_path, command, name):
    text, cause = REFUSED[name]
    (tmp_path / "input.yaml").write_text(text)
    done = run_capped("tenon", command, "-f", tmp_path / "input.yaml")
    assert done.returncode == 1
    assert "input.yaml" in done.stdout + done.stderr and cause in done.stdout + done.stderr


def test_two_billion_replicas_are_refused_under_a_cap(tmp_path):
    objects = [node_class(), node_pool("web"), deployment("web", replicas=2_000_000_000)]
    (tmp_path / "input.json").write_text(json.dumps({"kind": "List", "items": objects}))
    done = run_capped("tenon", "plan", "-f", tmp_path / "input.json")
    assert done.returncode == 1 and "replicas" in done.stderr


def test_absurd_pods_leave_the_others_their_plan(tmp_path):
    pool = node_pool("web")
    del pool["spec"]["template"]["spec"]["requirements"][0]
    objects = [node_class(), pool, deployment("web", replicas=50), *absurd_pods()]
    (tmp_path / "input.json").write_text(json.dumps({"kind": "List", "items": objects}))
    done = run_capped("tenon", "plan", "-f", tmp_path / "input.json", "-o", "json")
    assert done.returncode == 0, done.stderr
    left = {each["owner"]: each["reason"] for each in json.loads(done.stdout)["unschedulable"]}
    assert set(left) == {f"Pod/default/{name}" for name in absurd_specs()}
    assert max(map(len, left.values())) < 2000


def test_absurd_pods_do_not_stall_the_controller(sandbox):
    sandbox.apply(node_class(), node_pool("web"))
    listed = {"apiVersion": "v1", "kind": "List", "items": absurd_pods()}
    sandbox.kubectl("create", "-f", "-", stdin=json.dumps(listed))

    def told():
        ours = [e for e in sandbox.get("events") if e["source"].get("component") == "karpenter"]
        return {e["involvedObject"]["name"] for e in ours if e["reason"] == "FailedScheduling"}

    wait_for(lambda: told() >= set(absurd_specs()), "an event on each absurd pod")
    sandbox.apply(deployment("web", replicas=3))
    wait_for(lambda: len(sandbox.running_pods("app=web")) == 3, "the other tenant's pods")


def test_no_secret_reaches_a_log_an_event_a_condition_or_a_metric(start_sandbox):
    sandbox = start_sandbox(credentials="web-identity", controller_env={"LOG_LEVEL": "debug"})
    canary = "hunter2-canary"
    bottlerocket = [{"alias": "bottlerocket@latest"}]
    archive = f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{canary}"\n\n{canary}'
    broken = {
        "toml": node_class(
            "toml", amiSelectorTerms=bottlerocket, userData=f"{canary} = 1\n{canary} = 2"
        ),
        "yaml": node_class("yaml", userData=f"kind: NodeConfig\nkey: *{canary}"),
        "mime": node_class("mime", userData=archive),
        "large": node_class("large", userData=f"#!/bin/sh\n{canary * 2000}"),
    }
    workload = deployment("web")
    workload["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "K", "value": canary}]
    sandbox.fault("fail", action="CreateLaunchTemplate", code="InternalError", times=2)
    good = node_class(userData=f"#!/bin/sh\nexport KEY={canary}")
    sandbox.apply(good, *broken.values(), node_pool("web"), workload)
    wait_for(lambda: sandbox.running_pods("app=web"), "the pod")
    for name in broken:
        wait_for(
            lambda: condition(sandbox.get("ec2nodeclass", name), "Ready").get("status") == "False",  # noqa: B023
            f"class {name} to be refused",
        )
    sandbox.fault("refuse-credentials")
    sandbox.apply(deployment("web", replicas=4))
    wait_for(lambda: any(e["level"] == "ERROR" for e in sandbox.log_entries()), "an error")

    statuses = [each["status"] for each in sandbox.get("ec2nodeclasses")]
    objects = [sandbox.get("events"), sandbox.get("nodeclaims"), statuses]
    said = sandbox.log() + sandbox.metrics() + json.dumps(objects)
    with open(sandbox.env["AWS_WEB_IDENTITY_TOKEN_FILE"]) as file:
        secrets = [canary, file.read().strip(), "Signature=", "Bearer "]
    assert [secret for secret in secrets if secret in said] == []
