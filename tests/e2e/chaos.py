"""Real processes under random faults. It is too long for CI: `make chaos MINUTES=30` runs it."""

import json
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

from harness import condition, is_ready, run, wait_for
from workloads import deployment, node_class, node_pool

MINUTES = float(os.environ.get("MINUTES", "30"))
SEED = int(os.environ.get("SEED", "1"))
TYPES = ["m5.large", "m5.xlarge", "c5.2xlarge", "r5.large"]
BUDGET, CPU_LIMIT = 2, 96
APPS = {"small": ("250m", 30), "medium": ("1", 16), "large": ("3", 8)}
BYSTANDER = {"kubernetes.io/cluster/other": "owned", "karpenter.sh/nodepool": "chaos"}


def instance_id(claim):
    return claim.get("status", {}).get("providerID", "").rpartition("/")[2]


def is_true(claim, kind):
    return condition(claim, kind).get("status") == "True"


def anonymous_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


class Referee(threading.Thread):
    """Looks at the truth twice a second."""

    def __init__(self, sandbox):
        super().__init__(daemon=True)
        self.sandbox, self.done = sandbox, threading.Event()
        self.violations, self.interrupted = set(), set()
        self.owners, self.was_ready, self.judged = {}, {}, set()

    def run(self):
        while not self.done.wait(0.5):
            try:
                claims = self.sandbox.get("nodeclaims")
            except OSError:
                continue  # The API server is restarting.
            self.judge(claims)

    def judge(self, claims):
        going, cpus = 0, 0
        for claim in claims:
            self.was_ready[claim["metadata"]["name"]] = is_true(claim, "Initialized")
        for claim in claims:
            name, instance = claim["metadata"]["name"], instance_id(claim)
            if instance and self.owners.setdefault(instance, name) != name:
                self.violations.add(f"{instance} has had two claims")
            why = condition(claim, "DisruptionReason")
            if "deletionTimestamp" not in claim["metadata"]:
                cpus += 0 if why else int(claim.get("status", {}).get("capacity", {}).get("cpu", 0))
            elif why and instance not in self.interrupted:
                going += not is_true(claim, "InstanceTerminating")
                self.judge_replacements(name, why["message"].partition("launches")[2])
        if going > BUDGET:
            self.violations.add(f"{going} nodes were going at once")
        if cpus > CPU_LIMIT:
            self.violations.add(f"the pool had {cpus} CPUs")

    def judge_replacements(self, name, launched):
        if name in self.judged:
            return
        self.judged.add(name)
        for other, ready in self.was_ready.items():
            if other in launched and not ready:
                self.violations.add(f"{name} was deleted before {other} was ready")


class Chaos:
    def __init__(self, sandbox, referee):
        self.sandbox, self.referee, self.dice = sandbox, referee, random.Random(SEED)
        self.standby, self.log = None, (sandbox.dir / "standby.log").open("w")
        self.tally = {}

    def strike(self, troubles):
        trouble = self.dice.choice(troubles)
        self.tally[trouble.__name__] = self.tally.get(trouble.__name__, 0) + 1
        trouble()

    def change_workloads(self):
        name, (cpu, most) = self.dice.choice(sorted(APPS.items()))
        self.sandbox.apply(deployment(name, self.dice.randint(0, most), cpu, pool="chaos"))

    def drift(self):
        labels = {"edition": f"e{self.dice.randint(1, 1000)}"}
        patch = {"spec": {"template": {"metadata": {"labels": labels}}}}
        self.sandbox.kubectl("patch", "nodepool/chaos", "--type=merge", "-p", json.dumps(patch))

    def revive(self):
        """As Kubernetes restarts a pod that has ended, which a leader does if it is deposed."""
        if not Path(f"/proc/{self.sandbox.pid()}/exe").exists():
            self.sandbox.restart(no_wait=True)
        if self.standby is None or self.standby.poll() is not None:
            own = {"HOSTNAME": "standby", "HEALTH_PROBE_PORT": "0", "METRICS_PORT": "0"}
            env = self.sandbox.env | own | {"CALM_PERIOD": "0s"}
            self.standby = subprocess.Popen(["tenon", "run"], env=env, stdout=self.log)

    def end_standby(self):
        if self.standby:
            self.standby.kill()
            self.standby.wait()

    def signal_leader(self, *signals):
        self.revive()
        lease = self.sandbox.get("lease", "karpenter-leader-election", "kube-system")
        standby_leads = lease["spec"]["holderIdentity"].startswith("standby")
        pid = self.standby.pid if standby_leads else self.sandbox.pid()
        for each in signals:
            os.kill(pid, each)
            time.sleep(self.dice.uniform(5, 25) if each == signal.SIGSTOP else 0)

    def kill_leader(self):
        self.signal_leader(signal.SIGKILL)

    def pause_leader(self):
        self.signal_leader(signal.SIGSTOP, signal.SIGCONT)

    def restart_api_server(self):
        self.sandbox.kill("apiserver")
        time.sleep(self.dice.uniform(0, 15))
        self.sandbox.start("apiserver")

    def compact_etcd(self):
        definition = (self.sandbox.dir / "sandbox-state/etcd.json").read_text()
        url = definition.partition("--listen-client-urls=")[2].partition('"')[0]
        etcdctl = ["etcdctl", "--endpoints", url.replace("\\", "")]
        (status,) = json.loads(run(*etcdctl, "endpoint", "status", "-w", "json").stdout)
        run(*etcdctl, "compact", status["Status"]["header"]["revision"], check=False)

    def fail_aws(self):
        kind = self.dice.choice(["outage", "outage", "drop", "throttle", "refuse-credentials"])
        self.sandbox.fault(kind)
        self.change_workloads()
        time.sleep(self.dice.uniform(5, 25))
        self.sandbox.clear_faults()

    def interrupt(self):
        claims = self.sandbox.get("nodeclaims", selector="karpenter.sh/nodepool=chaos")
        if ready := [instance_id(claim) for claim in claims if is_ready(claim)]:
            victim = self.dice.choice(ready)
            self.referee.interrupted.add(victim)
            self.sandbox.command("event", "terminate", victim, check=False)


def launch_bystander(sandbox):
    ec2 = sandbox.client("ec2")
    tags = [{"Key": key, "Value": value} for key, value in BYSTANDER.items()]
    images = ec2.describe_images(Owners=["amazon"])["Images"]
    return ec2.run_instances(
        ImageId=next(each["ImageId"] for each in images if each["Architecture"] == "x86_64"),
        InstanceType="m5.large",
        SubnetId=ec2.describe_subnets()["Subnets"][0]["SubnetId"],
        MinCount=1,
        MaxCount=1,
        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
    )["Instances"][0]["InstanceId"]


def set_up(sandbox):
    """A pool in turmoil, and beside it a drifted node that two kinds of protection keep."""
    disruption = {"consolidateAfter": "5s", "budgets": [{"nodes": str(BUDGET)}]}
    pinned, guarded = deployment("pinned", pool="kept"), deployment("guarded", pool="kept")
    pinned["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "guarded"},
        "spec": {"maxUnavailable": 0, "selector": guarded["spec"]["selector"]},
    }
    chaos = node_pool("chaos", TYPES, disruption=disruption, limits={"cpu": CPU_LIMIT})
    sandbox.apply(node_class(), chaos, node_pool("kept"), pinned, guarded, budget)
    wait_for(lambda: len(sandbox.running_pods()) == 2, "the protected pods")
    sandbox.apply(node_pool("kept", ["c5.xlarge"], disruption=disruption))
    return {pod["metadata"]["uid"] for pod in sandbox.running_pods()}


def unrest(sandbox, bystander):
    """What keeps the fleet from being at rest."""
    claims, pods = sandbox.get("nodeclaims"), sandbox.get("pods")
    nodes = {each["metadata"]["name"] for each in sandbox.get("nodes")}
    instances = {each["id"] for each in sandbox.instances()}
    wanted = Counter(
        {d["metadata"]["name"]: d["spec"]["replicas"] for d in sandbox.get("deployments")}
    )
    wanted.subtract(pod["metadata"]["labels"]["app"] for pod in pods)
    found = {
        "replicas minus pods": {name: count for name, count in wanted.items() if count},
        "pods that do not run": [
            (pod["metadata"]["name"], pod["status"])
            for pod in pods
            if not is_ready(pod)
            or "deletionTimestamp" in pod["metadata"]
            or pod["spec"]["nodeName"] not in nodes
        ],
        "unsettled claims": [
            c["metadata"]["name"]
            for c in claims
            if not is_ready(c) or "deletionTimestamp" in c["metadata"]
        ],
        "unmatched instances": instances ^ {bystander, *map(instance_id, claims)},
        "unmatched nodes": nodes ^ {c.get("status", {}).get("nodeName") for c in claims},
    }
    return {what: which for what, which in found.items() if which}


def await_rest(sandbox, bystander):
    # A ReplicaSet that missed its pod's whole life in a broken watch stops scaling until the
    # controller manager restarts or its pods change.
    print(f"\nWhen the faults stopped: {unrest(sandbox, bystander)}")
    sandbox.restart("controller-manager")
    try:
        wait_for(lambda: not unrest(sandbox, bystander), "the fleet to come to rest", timeout=600)
    except AssertionError as error:
        error.add_note(str(unrest(sandbox, bystander)))
        raise


def test_chaos(start_sandbox):
    sandbox = start_sandbox(
        boot_seconds=2,
        credentials="web-identity",
        session_lifetime="6m",
        controller_env={"CALM_PERIOD": "0s"},
    )
    bystander, protected = launch_bystander(sandbox), set_up(sandbox)
    referee = Referee(sandbox)
    referee.start()
    chaos = Chaos(sandbox, referee)
    common = [chaos.change_workloads] * 4 + [chaos.fail_aws] * 2
    common += [chaos.drift, chaos.restart_api_server, chaos.compact_etcd, chaos.interrupt]

    # One process lives through the second half, so that a leak would show.
    half, memory = MINUTES * 30, []
    try:
        end = time.monotonic() + half
        while time.monotonic() < end:
            chaos.revive()
            chaos.strike(common + [chaos.kill_leader, chaos.pause_leader] * 2)
            time.sleep(chaos.dice.uniform(2, 12))
    finally:
        chaos.end_standby()
    sandbox.restart()
    end = time.monotonic() + half
    while time.monotonic() < end:
        chaos.strike(common)
        time.sleep(chaos.dice.uniform(2, 12))
        memory.append(anonymous_mib(sandbox.pid()))

    await_rest(sandbox, bystander)
    referee.done.set()
    third = len(memory) // 3
    middle, last = max(memory[third : 2 * third]), max(memory[2 * third :])
    launched = sandbox.instances(terminated=True)
    print(f"\n{chaos.tally}\n{len(launched)} instances; anonymous MiB {middle:.1f}, {last:.1f}")
    assert referee.violations == set()
    assert protected <= {pod["metadata"]["uid"] for pod in sandbox.running_pods()}
    assert last < middle * 1.1
