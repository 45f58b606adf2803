"""Snapshots for the tests that need no cluster.

snapshot-v1.json was saved from a sandbox, and must never be saved again: it is what proves that
version 1 still opens. It has three m5.large nodes, each with one pod of Deployment web (1500m) and
one of DaemonSet agent (100m), and the pending pod huge (10 CPUs).

`python snapshots.py 1000 > big.json` writes a cluster of that many nodes.
"""

import copy
import json
import sys
from pathlib import Path

VERSION_1 = Path(__file__).with_name("snapshot-v1.json")
PODS_A_NODE = 30
WORKLOADS = 300


def load():
    return json.loads(VERSION_1.read_text())


def find(snapshot, kind, name=""):
    """The first object of the kind whose name starts so."""
    items = snapshot["items"]
    return next(i for i in items if i["kind"] == kind and i["metadata"]["name"].startswith(name))


def renamed(model, name, **metadata):
    made = copy.deepcopy(model)
    made["metadata"] |= {"name": name, "uid": f"{model['kind']}-{name}", **metadata}
    return made


def large(count):
    """Nodes `node-0` and up, each with 30 pods of many workloads, beside the pod huge."""
    snapshot = load()
    node, claim, web = (find(snapshot, *k) for k in [["Node"], ["NodeClaim"], ["Pod", "web"]])
    replaced = {"Node", "NodeClaim", "Pod", "CSINode"}
    items = [i for i in snapshot["items"] if i["kind"] not in replaced]
    pods = [find(snapshot, "Pod", "huge")]
    for n in range(count):
        name = f"node-{n}"
        items += [renamed(node, name), renamed(claim, f"default-{n}")]
        items[-2]["metadata"]["labels"]["kubernetes.io/hostname"] = name
        items[-2]["spec"]["providerID"] = items[-1]["status"]["providerID"] = f"aws:///i-{n}"
        items[-2]["status"]["allocatable"]["pods"] = "58"
        items[-1]["status"]["nodeName"] = name
        for p in range(PODS_A_NODE):
            number = (n * 7 + p // 3) % WORKLOADS
            app = f"app{number}"
            owner = web["metadata"]["ownerReferences"][0] | {"name": f"{app}-1"}
            labels = {"app": app, "pod-template-hash": "1"}
            pod = renamed(web, f"{app}-{n}-{p}", labels=labels, ownerReferences=[owner])
            pod["spec"]["nodeName"] = name
            pod["spec"]["containers"][0]["resources"]["requests"] = {
                "cpu": f"{45 + number % 16}m",
                "memory": f"{100 + number % 110}Mi",
            }
            pods.append(pod)
    return snapshot | {"items": items + pods}


if __name__ == "__main__":
    json.dump(large(int(sys.argv[1])), sys.stdout, separators=(",", ":"))
