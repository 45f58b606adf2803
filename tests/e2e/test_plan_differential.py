"""Plans random mixes of constraints with `tenon plan`, and asks the real kube-scheduler.

Each mix has its own namespace and nodes. A pod is held to its planned node by a resource that only
that node has, since a node selector would also change which nodes its spread constraints count.
"""

import json
import random
from dataclasses import dataclass, field

import pytest
from harness import condition, run, wait_for

MIXES = 30
ZONE, HOST, ARCH = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "kubernetes.io/arch"
ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]
TYPES = {
    "c6a.large": ("amd64", 0.0765),
    "m6a.xlarge": ("amd64", 0.1728),
    "c6a.2xlarge": ("amd64", 0.306),
    "m7g.large": ("arm64", 0.0816),
    "c7g.2xlarge": ("arm64", 0.29),
}
TAINT = {"key": "dedicated", "effect": "NoSchedule"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def manifest(kind, name, api_version="v1", metadata=None, **fields):
    metadata = {"name": name, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def one_of(key, *values, operator="In"):
    return {"key": key, "operator": operator, "values": list(values)}


def node_terms(*expressions):
    return {"nodeSelectorTerms": [{"matchExpressions": [each]} for each in expressions]}


def container(name, cpu, memory="64Mi", **fields):
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    return {"name": name, "image": "pause", "resources": resources, **fields}


@dataclass
class Mix:
    name: str
    rng: random.Random
    pools: dict = field(default_factory=dict)
    nodes: list = field(default_factory=list)
    storage: list = field(default_factory=list)
    pods: dict = field(default_factory=dict)
    daemon: dict = field(default_factory=dict)
    plan: dict = field(default_factory=dict)

    def generate(self):
        rng = self.rng
        self.add_pool("main", [], rng.choice([{}, {}, {"cpu": 16}, {"nodes": 3}]))
        if rng.random() < 0.4:
            self.add_pool("dedicated", [TAINT], {})
        self.daemon = self.pod_spec(container("agent", "300m"))
        self.daemon["tolerations"].append({"operator": "Exists"})
        self.daemon["nodeSelector"] |= rng.choice([{}, {ARCH: "arm64"}, {ZONE: ZONES[1]}])

        apps = [f"app{i}" for i in range(rng.randint(2, 5))]
        specs = {app: self.random_spec(app, apps[:i]) for i, app in enumerate(apps)}
        for i in range(rng.randint(0, 2)):
            name = f"{self.name}-old{i}"
            labels = {ZONE: rng.choice(ZONES), ARCH: "amd64"}
            self.nodes.append(self.node(name, labels, {"cpu": "4", "memory": "16Gi", "pods": "20"}))
            app = rng.choice(apps)
            self.add_pod(f"{app}-old{i}", app, specs[app] | {"nodeName": name})
        for app in apps:
            has_volumes = rng.random() < 0.15
            for i in range(rng.randint(1, 6)):
                name = f"{app}-{i}"
                self.add_pod(name, app, specs[app] | (self.volume(name) if has_volumes else {}))
        return self

    def add_pool(self, name, taints, limits):
        requirements = [one_of("karpenter.sh/capacity-type", "on-demand")]
        requirements += self.rng.choice(
            [[], [], [one_of(ZONE, *ZONES[:2])], [one_of(ARCH, "amd64")]]
        )
        class_ref = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
        template = {
            "metadata": {"labels": {"mix": self.name}},
            "spec": {"nodeClassRef": class_ref, "requirements": requirements, "taints": taints},
        }
        spec = {"template": template, "limits": limits}
        self.pools[name] = manifest("NodePool", name, "karpenter.sh/v1", spec=spec)

    def pod_spec(self, main):
        # The API server taints a new node, and no kubelet will report on these.
        tolerations = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]
        return {
            "containers": [main],
            "nodeSelector": {"mix": self.name},
            "tolerations": tolerations,
        }

    def random_spec(self, app, earlier):
        """Rules that hold in any order of pods, or that a pod can wait for."""
        rng = self.rng
        main = container(
            "main", rng.choice(["250m", "700m", "1500m", "3"]), rng.choice(["1Gi", "5Gi"])
        )
        spec = self.pod_spec(main) | {"affinity": {}}
        if rng.random() < 0.15:
            main["ports"] = [{"containerPort": 80, "hostPort": 80}]
        if rng.random() < 0.2:
            sidecar = container("sidecar", "400m", restartPolicy="Always")
            spec["initContainers"] = [sidecar, container("setup", "1500m")]
        if rng.random() < 0.4:
            spec["tolerations"].append({"key": TAINT["key"], "operator": "Exists"})
        if rng.random() < 0.25:
            spec["nodeSelector"] |= rng.choice([{ARCH: "arm64"}, {ZONE: rng.choice(ZONES)}])
        if rng.random() < 0.2:
            terms = node_terms(one_of(ZONE, ZONES[0], operator="NotIn"), one_of(ARCH, "arm64"))
            spec["affinity"]["nodeAffinity"] = {REQUIRED: terms}

        def term(target):
            selector = {"matchLabels": {"app": target}}
            return {"topologyKey": rng.choice([ZONE, HOST]), "labelSelector": selector}

        if rng.random() < 0.4:
            rule = term(app) | {"maxSkew": rng.randint(1, 2), "whenUnsatisfiable": "DoNotSchedule"}
            rule |= rng.choice([{}, {}, {"minDomains": 3}, {"nodeTaintsPolicy": "Honor"}])
            spec["topologySpreadConstraints"] = [rule]
        for kind, chance in (("podAntiAffinity", 0.35), ("podAffinity", 0.25)):
            if rng.random() < chance:
                spec["affinity"][kind] = {REQUIRED: [term(rng.choice([app, *earlier]))]}
        return spec

    def add_pod(self, name, app, spec):
        metadata = {"namespace": self.name, "labels": {"app": app}}
        self.pods[name] = manifest("Pod", name, metadata=metadata, spec=spec)

    def volume(self, claim):
        name, size, modes = f"{self.name}-{claim}", {"storage": "1Gi"}, ["ReadWriteOnce"]
        volume = {
            "capacity": size,
            "accessModes": modes,
            "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": name},
            "nodeAffinity": {"required": node_terms(one_of(ZONE, self.rng.choice(ZONES)))},
        }
        bound = {"namespace": self.name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        request = {"volumeName": name, "accessModes": modes, "resources": {"requests": size}}
        self.storage.append(manifest("PersistentVolume", name, spec=volume))
        self.storage.append(manifest("PersistentVolumeClaim", claim, metadata=bound, spec=request))
        return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}

    def node(self, name, labels, room, taints=()):
        metadata = {"labels": labels | {"mix": self.name, HOST: name}}
        room = room | {f"example.com/{name}": "100"}
        status = {"capacity": room, "allocatable": room}
        return manifest(
            "Node", name, metadata=metadata, spec={"taints": list(taints)}, status=status
        )

    def make_plan(self, prices):
        daemons = manifest(
            "DaemonSet", "agent", "apps/v1", spec={"template": {"spec": self.daemon}}
        )
        objects = [*self.pools.values(), daemons, *self.nodes, *self.storage, *self.pods.values()]
        command = ["tenon", "plan", "-f", "-", "--prices", prices, "-o", "json"]
        self.plan = json.loads(run(*command, stdin=json.dumps(objects)).stdout)
        for i, planned in enumerate(self.plan["nodes"]):
            planned["name"] = f"{self.name}-new{i}"
            labels = {ZONE: planned["zone"], ARCH: TYPES[planned["instanceType"]][0]}
            taints = self.pools[planned["nodePool"]]["spec"]["template"]["spec"]["taints"]
            self.nodes.append(self.node(planned["name"], labels, planned["allocatable"], taints))

    def pod_of(self, entry):
        return self.pods[entry["owner"].split("/")[-1]]

    def planned_pods(self):
        for node in self.plan["nodes"] + self.plan["existingNodes"]:
            for entry in node["pods"]:
                yield held_to(node["name"], self.pod_of(entry))

    def daemon_pods(self):
        for name in (node["metadata"]["name"] for node in self.nodes):
            pod = manifest("Pod", name, metadata={"namespace": self.name}, spec=self.daemon)
            yield held_to(name, pod)


def held_to(node, pod):
    holder = {
        "name": "holder",
        "image": "pause",
        "resources": {"limits": {f"example.com/{node}": 1}},
    }
    return pod | {"spec": pod["spec"] | {"containers": [*pod["spec"]["containers"], holder]}}


def create(sandbox, objects):
    for each in objects:
        namespace = each["metadata"].get("namespace")
        scope = f"/namespaces/{namespace}" if namespace else ""
        sandbox.api(f"/api/v1{scope}/{each['kind'].lower()}s", each)


def key_of(pod):
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def refusals(sandbox, pods):
    """Once the scheduler has seen all these pods, why it has no node for some."""
    keys = set(map(key_of, pods))

    def verdicts():
        found = {key_of(pod): condition(pod, "PodScheduled") for pod in sandbox.get("pods")}
        return all(found[key] for key in keys) and found

    found = wait_for(verdicts, "the scheduler to try each pod")
    return {key: found[key]["message"] for key in keys if found[key]["status"] != "True"}


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox(no_controller=True)
    sandbox.stop("controller-manager")  # It would give up on nodes that have no kubelet.
    return sandbox


def test_the_scheduler_agrees_with_each_plan(sandbox, tmp_path):
    prices = tmp_path / "prices.csv"
    rows = [f"{name},{price}" for name, (_, price) in TYPES.items()]
    prices.write_text("\n".join(["instance_type,on_demand", *rows]))
    mixes = [Mix(f"mix{seed}", random.Random(seed)).generate() for seed in range(MIXES)]
    for mix in mixes:
        mix.make_plan(prices)
        account = manifest("ServiceAccount", "default", metadata={"namespace": mix.name})
        bound = [pod for pod in mix.pods.values() if "nodeName" in pod["spec"]]
        create(
            sandbox, [manifest("Namespace", mix.name), account, *mix.nodes, *mix.storage, *bound]
        )

    # Daemons come first. The scheduler decides which nodes suit them.
    daemons = [pod for mix in mixes for pod in mix.daemon_pods()]
    create(sandbox, daemons)
    assert len(refusals(sandbox, daemons)) < len(daemons)

    # A pod may be refused at first, until the pods that its rules depend on are in place.
    planned = [pod for mix in mixes for pod in mix.planned_pods()]
    create(sandbox, planned)
    try:
        wait_for(lambda: not refusals(sandbox, planned), "each pod to be on its planned node")
    except AssertionError as error:
        error.add_note(json.dumps(refusals(sandbox, planned), indent=2))
        raise

    # Tenon also spreads over zones and hosts that have no node yet, which the scheduler cannot see.
    left = [mix.pod_of(entry) for mix in mixes for entry in mix.plan["unschedulable"]]
    left = [pod for pod in left if "topologySpreadConstraints" not in pod["spec"]]
    create(sandbox, left)
    assert set(refusals(sandbox, left)) == set(map(key_of, left))
    assert len(planned) > len(left) > MIXES / 2
