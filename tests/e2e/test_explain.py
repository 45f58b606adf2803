"""`tenon explain`, `plan`, `snapshot` and `top` on one live cluster that has many troubles."""

import json
import os
import pty
import select
import subprocess
import termios

import pytest
from harness import CLEAN_ENV, condition, run, wait_for
from workloads import deployment, node_class, node_pool

ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
AT_ONCE = {"consolidateAfter": "0s"}
SECRET = "hunter2"


def pool(name, template=None, zone=None, **options):
    made = node_pool(name, **options)
    spec = made["spec"]["template"]["spec"]
    spec.update(template or {})
    if zone:
        spec["requirements"].append({"key": ZONE, "operator": "In", "values": [zone]})
    return made


def pods(name, annotations=None, spec=None, labels=None, **options):
    made = deployment(name, **options)
    template = made["spec"]["template"]
    template["metadata"]["annotations"] = annotations or {}
    template["spec"]["nodeSelector"].update(labels or {})
    template["spec"].update(spec or {})
    return made


def other(kind, name, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def term(app, key=ZONE):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}


def in_zone(zone):
    rule = {"key": ZONE, "operator": "In", "values": [zone]}
    return {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}


def mounting(claim):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}


def budget(name):
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": name}}}
    return other("PodDisruptionBudget", name, "policy/v1", spec=spec)


def pending_pods():
    varied = pool("varied", types=["m5.large", "m5.xlarge"])
    varied["spec"]["template"]["spec"]["requirements"][0]["minValues"] = 2
    port = {"containers": [{"name": "m", "image": "none", "ports": [{"containerPort": 53}]}]}
    daemon = pods("resolver", pool="ported", spec=port | {"hostNetwork": True})
    daemon["kind"] = "DaemonSet"
    del daemon["spec"]["replicas"]
    spread = term("spread") | {"maxSkew": 1, "minDomains": 2, "whenUnsatisfiable": "DoNotSchedule"}
    disk = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = disk | {
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": SECRET},
        "nodeAffinity": {"required": in_zone("us-east-1b")},
    }
    claim = disk | {"volumeName": "far", "resources": {"requests": {"storage": "1Gi"}}}
    return [
        pool("plain", zone="us-east-1a"),
        pods("picky", pool="plain", labels={"disk": "ssd"}),
        pods("west", pool="plain", spec={"affinity": {"nodeAffinity": {REQUIRED: in_zone("x")}}}),
        pods("huge", pool="plain", cpu="3"),
        pods("lonely", pool="plain", spec={"affinity": {"podAffinity": {REQUIRED: [term("no")]}}}),
        pods(
            "apart",
            pool="plain",
            replicas=2,
            spec={"affinity": {"podAntiAffinity": {REQUIRED: [term("apart")]}}},
        ),
        pods("spread", pool="plain", replicas=2, spec={"topologySpreadConstraints": [spread]}),
        pods("unclaimed", pool="plain", spec=mounting("missing")),
        other("PersistentVolume", "far", spec=volume),
        other("PersistentVolumeClaim", "far", spec=claim),
        pods("tied", pool="plain", spec=mounting("far")),
        pods("gated", pool="plain", spec={"schedulingGates": [{"name": "example.com/quota"}]}),
        pods("astray", pool="plain", spec={"schedulerName": "volcano"}),
        pool("tainted", {"taints": [{"key": "team", "value": "ml", "effect": "NoSchedule"}]}),
        pods("tainted"),
        pool("capped", limits={"cpu": "1"}),
        pods("capped"),
        varied,
        pods("varied", cpu="3"),
        pool("ported"),
        daemon,
        pods("ported", spec=port | {"hostNetwork": True}),
        pool("classless", class_name="missing"),
        pods("classless"),
        pool("typeless", types=["m5.enormous"]),
        pods("typeless"),
        pool("scarce", types=["c5.large"]),
        pods("scarce"),
        pool("mute", types=["r5.large"]),
        pods("mute"),
    ]


def staying_nodes():
    leaky = pods("needed")
    leaky["spec"]["template"]["metadata"]["annotations"] = {"example.com/token": SECRET}
    leaky["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "PASSWORD", "value": SECRET}],
        "args": [SECRET],
    }
    return [
        pool("needed", disruption=AT_ONCE),
        leaky,
        pool("protected", disruption=AT_ONCE),
        pods("protected", PROTECTED),
        budget("protected"),
        pool("guarded", types=["m5.4xlarge"], disruption=AT_ONCE),
        pods("guarded"),
        budget("guarded"),
        pool("frozen", disruption=AT_ONCE | {"budgets": [{"nodes": "0"}]}),
        pods("frozen"),
        pool("never"),
        pods("never"),
        pool("cautious", disruption=AT_ONCE | {"consolidationPolicy": "WhenEmpty"}),
        pods("cautious"),
        pool("patient", disruption={"consolidateAfter": "1h"}),
        pods("patient"),
        pool("slow", {"startupTaints": [{"key": "example.com/agent", "effect": "NoSchedule"}]}),
        pods("slow"),
        pool("draining"),
        pods("draining", PROTECTED),
        other("Node", "foreign"),
    ]


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox()
    sandbox.fault("sold-out", instance_type="c5.large")
    sandbox.fault("never-join", instance_type="r5.large")
    sandbox.apply(node_class(userData=f"#!/bin/sh\necho {SECRET}\n"))
    sandbox.apply(*pending_pods(), *staying_nodes())
    running = {"needed", "protected", "guarded", "frozen", "never", "cautious", "patient"}
    running |= {"draining", "apart", "spread"}
    wait_for(
        lambda: {pod["metadata"]["labels"]["app"] for pod in sandbox.running_pods()} == running,
        "the pods that can run",
    )
    sandbox.apply(pool("guarded", types=["m5.4xlarge", "m5.large"], disruption=AT_ONCE))
    sandbox.kubectl("delete", "nodeclaim", "--wait=false", "-l", "karpenter.sh/nodepool=draining")
    wait_for(lambda: "sold out" in controller_events(sandbox, "scarce"), "EC2 to be sold out")
    wait_for(lambda: sandbox.get("pvc", "far")["status"]["phase"] == "Bound", "the volume")
    return sandbox


def controller_events(sandbox, app):
    mine = [e for e in sandbox.get("events") if e["involvedObject"]["name"].startswith(app + "-")]
    return " ".join(e["message"] for e in mine if e["reason"] == "FailedScheduling")


def tenon(sandbox, *words, **options):
    """With a kubeconfig, and nothing of AWS."""
    env = CLEAN_ENV | {"KUBECONFIG": str(sandbox.dir / "kubeconfig")}
    return run("tenon", *words, env=env, **options)


def ask(sandbox, *words, stdin=None):
    return json.loads(tenon(sandbox, *words, "-o", "json", stdin=stdin).stdout)


def pending_pod(sandbox, app):
    found = sandbox.get("pods", selector=f"app={app}")
    return "pod/" + next(p["metadata"]["name"] for p in found if "nodeName" not in p["spec"])


def claim_of(sandbox, name):
    return sandbox.get("nodeclaims", selector=f"karpenter.sh/nodepool={name}")[0]


def node_of(sandbox, name):
    return "node/" + claim_of(sandbox, name)["status"]["nodeName"]


@pytest.mark.parametrize(
    ("app", "cause", "says", "change"),
    [
        ("tainted", "Taint", "team=ml:NoSchedule", "give the pod a toleration for team=ml"),
        ("picky", "NodeSelector", "disk In [ssd]", "remove disk=ssd from the pod's nodeSelector"),
        ("west", "NodeAffinity", "offers only us-east-1a", f"remove {ZONE} In [x]"),
        ("huge", "Resources", "m5.large", "lower the pod's request for cpu from 3 to 1900m"),
        ("capped", "Limits", "cpu=1", "raise limits.cpu of NodePool capped from 1 to 2"),
        ("varied", "MinValues", "minValues 2", "lower minValues"),
        ("spread", "TopologySpread", "minDomains is 2", "ScheduleAnyway"),
        ("lonely", "PodAffinity", "none is running", "a preference"),
        ("apart", "PodAntiAffinity", "app In [apart]", "the pod and its replicas"),
        ("ported", "HostPort", "53/TCP", "hostPort 53"),
        ("tied", "VolumeTopology", "us-east-1b", f"allow us-east-1b for {ZONE} in NodePool plain"),
        ("typeless", "Requirements", "No instance type", "node.kubernetes.io/instance-type"),
        ("classless", "NodePoolNotReady", "EC2NodeClass missing does not exist", "mend"),
        ("unclaimed", "VolumeClaim", "PersistentVolumeClaim missing", None),
        ("scarce", "SoldOut", "sold out", None),
        ("mute", "NodeStarting", "to join the cluster", None),
        ("gated", "SchedulingGates", "example.com/quota", None),
        ("astray", "NotTried", "volcano", None),
    ],
)
def test_a_pending_pod_gets_its_cause(sandbox, app, cause, says, change):
    answer = ask(sandbox, "explain", pending_pod(sandbox, app))
    assert answer["cause"] == cause, answer
    assert says in answer["message"]
    if change:
        [step] = answer["changes"][0]["steps"]
        assert change in step
        assert len(answer["nodePools"]) == len(sandbox.get("nodepools"))


@pytest.mark.parametrize(
    ("name", "cause", "says"),
    [
        ("protected", "DoNotDisrupt", "karpenter.sh/do-not-disrupt"),
        ("guarded", "PodDisruptionBudget", "default/guarded"),
        ("frozen", "Budget", "NodePool frozen"),
        ("never", "Policy", "consolidateAfter is Never"),
        ("cautious", "Policy", "WhenEmpty"),
        ("patient", "PodsChanging", "that ends in"),
        ("needed", "Needed", "nothing cheaper"),
    ],
)
def test_a_node_stays_for_the_cause_that_the_controller_gives(sandbox, name, cause, says):
    wait_for(
        lambda: condition(claim_of(sandbox, name), "Retained").get("reason") == cause,
        "the controller's verdict",
    )
    answer = ask(sandbox, "explain", node_of(sandbox, name))
    assert answer["cause"] == cause, answer
    assert says in answer["message"]


def test_nodes_that_the_controller_does_not_judge(sandbox):
    def verdict(subject):
        answer = ask(sandbox, "explain", subject)
        return answer["cause"], answer["message"]

    cause, message = verdict(node_of(sandbox, "draining"))
    assert cause == "DrainBlocked" and "do-not-disrupt" in message
    wait_for(
        lambda: "taint" in condition(claim_of(sandbox, "slow"), "Initialized")["message"],
        "the node to join",
    )
    cause, message = verdict("nodeclaim/" + claim_of(sandbox, "slow")["metadata"]["name"])
    assert cause == "Starting" and "example.com/agent" in message
    assert verdict("node/foreign")[0] == "NotManaged"


def test_a_blocked_node_has_all_its_blockers_and_their_price(sandbox):
    blockers = ask(sandbox, "explain", node_of(sandbox, "protected"))["blockers"]
    assert [each["cause"] for each in blockers] == ["DoNotDisrupt", "PodDisruptionBudget"]
    guarded = ask(sandbox, "explain", node_of(sandbox, "guarded"))
    assert guarded["saving"] == pytest.approx(0.768 - 0.096)
    assert guarded["purchase"]["allowedTypes"] == 1
    assert any("list prices" in note for note in guarded["notes"])


def test_a_pool_tells_what_it_can_do(sandbox):
    frozen = ask(sandbox, "explain", "nodepool", "frozen")
    assert (frozen["cause"], frozen["instanceTypes"], frozen["nodes"]) == ("Ready", ["m5.large"], 1)
    assert frozen["allowedDisruptions"] == {"Empty": 0, "Underutilized": 0, "Drifted": 0}
    causes = {"capped": "Limits", "classless": "NotReady", "typeless": "NoInstanceTypes"}
    assert {name: ask(sandbox, "explain", f"nodepool/{name}")["cause"] for name in causes} == causes


def test_a_snapshot_has_no_secrets_and_gives_the_same_answers(sandbox, tmp_path):
    file = tmp_path / "cluster.json"
    tenon(sandbox, "snapshot", file)
    assert SECRET not in file.read_text()
    for subject in (pending_pod(sandbox, "tied"), node_of(sandbox, "guarded"), "nodepool/plain"):
        live = ask(sandbox, "explain", subject)
        saved = json.loads(run("tenon", "explain", subject, "--snapshot", file, "-ojson").stdout)
        assert saved | {"notes": []} == live | {"notes": []}


def test_applying_what_is_there_drifts_nothing_and_new_user_data_drifts_all(sandbox):
    def drift(user_data):
        files = json.dumps([node_class(userData=user_data), *staying_nodes()[:2]])
        made = ask(sandbox, "plan", "--live", "-f", "-", stdin=files)
        assert made["stoppedPods"] == []
        return [each["reason"] for each in made["driftedNodes"]]

    assert drift(f"#!/bin/sh\necho {SECRET}\n") == []
    claims = [c for c in sandbox.get("nodeclaims") if "deletionTimestamp" not in c["metadata"]]
    reasons = drift("#!/bin/sh\necho other\n")
    assert set(reasons) == {"NodeClassDrift"} and len(reasons) >= len(claims) - 1


def test_a_reader_may_ask_through_kubectl_and_a_stranger_may_not(sandbox, tmp_path):
    config = json.loads((sandbox.dir / "kubeconfig").read_text())
    for name in ("reader", "stranger"):
        sandbox.kubectl("create", "serviceaccount", name)
        token = sandbox.kubectl("create", "token", name).stdout.strip()
        config["users"].append({"name": name, "user": {"token": token}})
        context = config["contexts"][0]["context"] | {"user": name, "namespace": "kube-system"}
        config["contexts"].append({"name": name, "context": context})
    (tmp_path / "config").write_text(json.dumps(config))
    kinds = "pods,nodes,namespaces,pvc,pv,daemonsets,pdb,storageclasses,csinodes"
    kinds += ",nodepools,nodeclaims,ec2nodeclasses"
    sandbox.kubectl("create", "clusterrole", "reader", "--verb=list", f"--resource={kinds}")
    binding = ["reader", "--clusterrole=reader", "--serviceaccount=default:reader"]
    sandbox.kubectl("create", "clusterrolebinding", *binding)

    def explain(context, *words):
        flags = ["--kubeconfig", tmp_path / "config", "--context", context]
        subject = pending_pod(sandbox, "tainted")
        return run("kubectl", "tenon", *words, "explain", subject, *flags, check=False)

    done = wait_for(lambda: explain("reader", "-n", "default").stdout, "the role to take effect")
    assert "is pending (Taint)" in done and "right to list them" in done and "\x1b" not in done
    for context, says in [
        ("reader", "in namespace kube-system; try -n default"),
        ("stranger", "ask for the right to list nodepools"),
        ("nobody", 'no context named "nobody"'),
    ]:
        done = explain(context)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert says in done.stderr


def test_top_shows_the_fleet(sandbox):
    frame = ask(sandbox, "top")
    statuses = {node["nodePool"]: node["status"] for node in frame["nodes"]}
    assert (statuses["frozen"], statuses["mute"]) == ("Budget", "Starting")
    assert 0 < frame["lowerBound"] < frame["cost"]
    assert "node/" + frame["disruptions"][0]["node"] == node_of(sandbox, "draining")
    stuck = {each["owner"] for each in frame["pending"] if each["unschedulable"]}
    assert "Deployment/default/huge" in stuck


def test_the_change_that_explain_names_places_the_pod_as_plan_foresaw_and_top_sees_it(sandbox):
    raised = pool("capped", limits={"cpu": "2"})
    foreseen = ask(sandbox, "plan", "--live", "-f", "-", stdin=json.dumps(raised))
    [node] = [each for each in foreseen["nodes"] if each["nodePool"] == "capped"]
    assert node["pods"] == [{"owner": "Deployment/default/capped", "count": 1}]
    assert foreseen["bill"]["after"] - foreseen["bill"]["withoutFiles"] == pytest.approx(0.096)

    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (60, 200))
    env = CLEAN_ENV | {"KUBECONFIG": sandbox.env["KUBECONFIG"], "TERM": "xterm", "NO_COLOR": "1"}
    top = subprocess.Popen(["tenon", "top"], env=env, stdin=terminal, stdout=terminal)
    seen = bytearray()

    def shows(text):
        while select.select([keyboard], [], [], 0.05)[0]:
            seen.extend(os.read(keyboard, 1 << 16))
        return text.encode() in seen

    try:
        wait_for(lambda: shows("DISRUPTIONS"), "the first frame")
        sandbox.apply(raised)
        [pod] = wait_for(lambda: sandbox.running_pods("app=capped"), "the pod to run")
        wait_for(lambda: shows(pod["spec"]["nodeName"].split(".")[0] + " "), "top to see its node")
        os.write(keyboard, b"q")
        wait_for(lambda: shows("") and top.poll() is not None, "top to end")
    finally:
        top.kill()
        os.close(keyboard)
        os.close(terminal)
    assert top.returncode == 0 and b"\x1b[31m" not in seen
    labels = claim_of(sandbox, "capped")["metadata"]["labels"]
    assert labels["node.kubernetes.io/instance-type"] == node["instanceType"]
