"""`tenon explain`, `plan` and `top` on snapshots, which needs no sandbox."""

import json
import socket
from collections import Counter
from html.parser import HTMLParser

import pytest
import snapshots
from harness import CLEAN_ENV, ROOT, run
from snapshots import VERSION_1, find
from workloads import deployment, node_pool

LARGE = 0.096  # The list price of an m5.large.
ZONE = "topology.kubernetes.io/zone"
SPREAD = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname"}
SPREAD |= {"whenUnsatisfiable": "DoNotSchedule", "minDomains": 9}
SCHEDULER_CONFIG = json.dumps({"podTopologySpread": {"defaultConstraints": [SPREAD]}})


def ask(*words, snapshot=VERSION_1, stdin=None):
    done = run("tenon", *words, "--snapshot", snapshot, "-o", "json", stdin=stdin)
    return json.loads(done.stdout)


def plan(*objects, snapshot=VERSION_1):
    return ask("plan", "-f", "-", snapshot=snapshot, stdin=json.dumps(objects))


def stored(kind, name="", **spec):
    """An object of the snapshot as a manifest, with some fields of its spec replaced."""
    found = find(snapshots.load(), kind, name)
    manifest = {"apiVersion": found["apiVersion"], "kind": kind, "spec": found["spec"] | spec}
    return manifest | {"metadata": {"name": found["metadata"]["name"]}}


def relabelled_pool(**spec):
    pool = stored("NodePool", **spec)
    pool["spec"]["template"]["metadata"] = {"labels": {"team": "shop"}}
    return pool


def saved(folder, snapshot):
    (folder / "snapshot.json").write_text(json.dumps(snapshot))
    return folder / "snapshot.json"


def counts(made):
    return tuple(len(made[key]) for key in ("nodes", "removedNodes", "driftedNodes", "movedPods"))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_version_1_opens():
    assert snapshots.load()["tenonSnapshot"]["version"] == 1
    huge = ask("explain", "pod/huge")
    assert huge["cause"] == "Resources"
    lower, widen = (change["steps"] for change in huge["changes"])
    assert lower == ["lower the pod's request for cpu from 10 to 7800m"]
    assert "for node.kubernetes.io/instance-type in NodePool default" in widen[0]

    node = find(snapshots.load(), "Node")["metadata"]["name"]
    assert ask("explain", "nodes", node)["cause"] == "Needed"
    assert ask("explain", "nodepool.karpenter.sh/default")["nodes"] == 3
    assert ask("top")["cost"] == pytest.approx(3 * LARGE)
    made = ask("plan")
    assert counts(made) == (0, 0, 0, 0)
    assert made["bill"] == pytest.approx({"before": 3 * LARGE, "after": 3 * LARGE})


def test_a_snapshot_saved_another_way_is_the_same(tmp_path):
    want = ask("explain", "pod/huge")
    text = json.dumps(snapshots.load(), indent=2, sort_keys=True).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "again.json").write_bytes(text.encode(encoding))
        assert ask("explain", "pod/huge", snapshot=tmp_path / "again.json") == want
    assert ask("explain", "pod/huge", snapshot="-", stdin=text) == want


def test_a_pod_with_two_faults_gets_both_steps(tmp_path):
    snapshot = snapshots.load()
    find(snapshot, "Pod", "huge")["spec"]["nodeSelector"] = {ZONE: "us-east-1z"}
    answer = ask("explain", "pod/huge", snapshot=saved(tmp_path, snapshot))
    assert answer["cause"] == "NodeSelector"
    assert sorted(step.split()[0] for step in answer["changes"][0]["steps"]) == ["lower", "remove"]


def test_a_budget_says_when_its_window_opens(tmp_path):
    snapshot = snapshots.load()
    snapshot["tenonSnapshot"]["takenAt"] = "2027-01-02T12:00:00Z"  # A Saturday.
    window = {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}
    find(snapshot, "NodePool")["spec"]["disruption"]["budgets"] = [window]
    answer = ask("explain", "nodepool/default", snapshot=saved(tmp_path, snapshot))
    assert answer["budgets"] == [{"nodes": "0", "inForce": False, "until": "2027-01-04T09:00:00Z"}]


def test_a_node_of_an_unknown_type_has_not_drifted(tmp_path):
    snapshot = json.loads(VERSION_1.read_text().replace("m5.large", "m99.large"))
    snapshot["tenonSnapshot"]["takenAt"] = "2030-01-01T00:00:00Z"
    made = ask("plan", snapshot=saved(tmp_path, snapshot))
    assert made["driftedNodes"] == []
    assert "No price is known for m99.large: it counts as free." in made["notes"]


@pytest.mark.parametrize(("replicas", "want"), [(5, (2, 0, 0, 0)), (1, (0, 2, 0, 0))])
def test_scaling_adds_or_removes_nodes(replicas, want):
    made = plan(stored("Deployment", "web", replicas=replicas))
    assert counts(made) == want
    assert made["bill"]["after"] == pytest.approx(replicas * LARGE)
    assert sum(each["count"] for each in made["stoppedPods"]) == max(0, 3 - replicas)


def test_a_manifest_without_replicas_keeps_them():
    web = stored("Deployment", "web")
    del web["spec"]["replicas"]
    assert plan(web)["stoppedPods"] == []


def test_smaller_pods_are_rolled_onto_fewer_nodes():
    made = plan(deployment("web", replicas=3, cpu="500m", pool="default"))
    assert made["stoppedPods"] == [{"owner": "Deployment/default/web", "count": 3}]
    assert made["bill"]["after"] == pytest.approx(LARGE)


def test_a_new_template_replaces_every_node_even_during_a_rollout():
    made = plan(relabelled_pool())
    assert counts(made) == (3, 3, 3, 3)
    assert {each["to"] for each in made["movedPods"]} == {each["name"] for each in made["nodes"]}
    rolled = plan(relabelled_pool(), deployment("web", replicas=3, cpu="1600m", pool="default"))
    assert counts(rolled) == (3, 3, 3, 0)


def test_budgets_in_the_files_keep_drifted_nodes():
    frozen = plan(relabelled_pool(disruption={"budgets": [{"nodes": "0"}]}))
    assert counts(frozen) == (0, 0, 3, 0)
    spec = {"minAvailable": 3, "selector": {"matchLabels": {"app": "web"}}}
    guard = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": spec}
    guarded = plan(relabelled_pool(), guard | {"metadata": {"name": "web"}})
    assert "PodDisruptionBudget default/web" in guarded["driftedNodes"][0]["keptBecause"]


def test_other_images_and_a_daemon_with_no_room_drift_nodes():
    def reasons(*objects):
        return [each["reason"] for each in plan(*objects)["driftedNodes"]]

    pinned = stored("EC2NodeClass", amiSelectorTerms=[{"alias": "al2023@v20250101"}])
    assert reasons(pinned) == 3 * ["AMIDrift"]
    assert reasons(stored("EC2NodeClass"), stored("DaemonSet"), stored("NodePool")) == []
    daemon = deployment("logs", cpu="500m", pool="default") | {"kind": "DaemonSet"}
    assert reasons(daemon) == 3 * ["DaemonSetDoesNotFit"]


def test_a_new_pool_serves_the_pods_that_wait_unless_it_has_no_class():
    made = plan(node_pool("big", types=["m5.4xlarge"]))
    assert [(n["nodePool"], n["pods"][0]["owner"]) for n in made["nodes"]] == [
        ("big", "Pod/default/huge")
    ]
    broken = plan(node_pool("big", types=["m5.4xlarge"], class_name="none"))
    assert broken["nodes"] == []
    assert any("EC2NodeClass none: it does not exist" in note for note in broken["notes"])


def test_a_new_stateful_set_gets_its_volumes():
    database = deployment("db", replicas=2, pool="default") | {"kind": "StatefulSet"}
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {}}]
    made = plan(database)
    assert [each["owner"] for each in made["unschedulable"]] == ["Pod/default/huge"]
    assert made["nodes"][0]["pods"][0]["owner"] == "StatefulSet/default/db"


def test_the_scheduler_config_applies_offline_and_on_a_snapshot(tmp_path):
    small = deployment("small", replicas=5, cpu="10m", pool="default")

    def offline(**variables):
        words = ["tenon", "plan", "-f", "-", "-o", "json"]
        done = run(*words, env=CLEAN_ENV | variables, stdin=json.dumps(small))
        return len(json.loads(done.stdout)["nodes"])

    assert (offline(), offline(SCHEDULER_CONFIG=SCHEDULER_CONFIG)) == (1, 5)
    snapshot = snapshots.load()
    snapshot["tenonSnapshot"]["settings"] = {"SCHEDULER_CONFIG": SCHEDULER_CONFIG}
    assert plan(small)["nodes"] == []
    assert len(plan(small, snapshot=saved(tmp_path, snapshot))["nodes"]) == 2


def test_names_stay_text(tmp_path):
    name = "<img src=x onerror=alert(1)>\"'\x1b[2J"
    snapshot = snapshots.load()
    find(snapshot, "Pod", "huge")["spec"]["nodeSelector"] = {"team": name}
    find(snapshot, "Pod", "web")["metadata"]["ownerReferences"][0]["name"] = name
    find(snapshot, "Node")["metadata"]["labels"][ZONE] = name
    source = ["--snapshot", saved(tmp_path, snapshot)]
    for words in (["explain", "pod/huge"], ["top"], ["plan"]):
        text = run("tenon", *words, *source).stdout
        assert "1b[2J" in text and "\x1b" not in text
    page = Page(run("tenon", "plan", "-o", "html", *source).stdout)
    assert (page.tags["article"], page.tags["img"], page.tags["script"]) == (3, 0, 1)
    assert not page.attributes & {"src", "href", "onerror"}
    assert "<img src=x onerror=alert(1)>" in page.text


def test_an_offline_plan_is_drawn_too():
    page = Page(run("tenon", "plan", "-f", ROOT / "examples", "-o", "html").stdout)
    made = json.loads(run("tenon", "plan", "-f", ROOT / "examples", "-o", "json").stdout)
    assert page.tags["article"] == len(made["nodes"])
    assert f"${made['cost']:.4f}" in page.text


def test_a_cluster_of_many_pages(tmp_path):
    file = saved(tmp_path, snapshots.large(300))
    assert ask("explain", "pod/huge", snapshot=file)["cause"] == "Resources"
    assert ask("explain", "node/node-299", snapshot=file)["pods"] == 30
    assert ask("explain", "nodepool/default", snapshot=file)["cost"] == pytest.approx(300 * LARGE)


WHOLE = VERSION_1.read_text()


@pytest.mark.parametrize(
    ("words", "stdin", "says"),
    [
        (["explain", "pod/none"], WHOLE, 'no pod "none" in namespace default'),
        (["explain", "node/none"], WHOLE, 'no node or NodeClaim "none"'),
        (["explain", "nodepool/none"], WHOLE, "the cluster has default"),
        (["explain"], WHOLE, "name one object"),
        (["explain", "service/web"], WHOLE, 'cannot explain a "service"'),
        (["explain", "pod/huge", "--context", "x"], WHOLE, "leave out --kubeconfig and --context"),
        (["explain", "pod/huge"], WHOLE[: len(WHOLE) // 2], "cut short"),
        (["plan"], WHOLE[:-4], "cut short"),
        (["top"], WHOLE.replace('"version":1', '"version":2'), "has version 2, and this Tenon"),
        (["top"], WHOLE.replace('"takenAt":"', '"takenAt":"x'), "damaged"),
        (["plan"], "", "not a snapshot"),
        (["plan"], "kind: Pod", "not a snapshot"),
        (["plan"], "[]", "not a snapshot"),
        (["plan", "-f", "-"], WHOLE, "only once"),
        (["plan", "-f", "missing.yaml"], WHOLE, "cannot read missing.yaml"),
        (["plan", "--scheduler-config", "a: b"], WHOLE, "only podTopologySpread"),
    ],
    ids=lambda value: "" if isinstance(value, list) or len(value) > 60 else value,
)
def test_bad_input_gets_one_line(words, stdin, says):
    done = run("tenon", *words, "--snapshot", "-", stdin=stdin, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert says in done.stderr


@pytest.mark.parametrize("words", [["explain", "pod/x"], ["top"], ["plan", "--live"], ["snapshot"]])
def test_no_cluster_gets_one_line(words, tmp_path):
    def complaint():
        done = run("tenon", *words, env=CLEAN_ENV | {"HOME": str(tmp_path)}, check=False)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        return done.stderr

    assert "no kubeconfig" in complaint()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        cluster = {"server": f"https://127.0.0.1:{deaf.getsockname()[1]}"}
        config = {"current-context": "c", "clusters": [{"name": "c", "cluster": cluster}]}
        config["contexts"] = [{"name": "c", "context": {"cluster": "c"}}]
        (tmp_path / ".kube").mkdir()
        (tmp_path / ".kube/config").write_text(json.dumps(config))
        assert "cannot reach the API server" in complaint()
