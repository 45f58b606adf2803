"""The dashboard and the alerts, against the metrics that the controller has."""

import json
import re
import shutil
import urllib.error
import urllib.parse
import urllib.request

import pytest
import yaml
from harness import CLEAN_ENV, ROOT, run, wait_for
from peers import serving, spare_port
from workloads import deployment, node_class, node_pool

FOLDER = ROOT / "deploy/monitoring"
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
QUERIES = [
    (panel["title"], target["expr"])
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", [])
]
VARIABLES = {"$job": "karpenter", "$nodepool": ".*", "$__rate_interval": "1m"}
METRIC = r"\b(?:karpenter|tenon|operator|aws_sdk|leader)_\w+"
# Only a bug in Tenon would make it appear.
NEVER_SEEN = {"tenon_plan_faults_total"}


def test_the_alerts_pass_their_promtool_tests():
    if not shutil.which("promtool", path=CLEAN_ENV["PATH"]):
        pytest.skip("conda-forge has no promtool; Debian's package prometheus does")
    run("promtool", "test", "rules", FOLDER / "alerts_test.yaml")


def test_every_alert_has_a_promtool_test():
    tests = (FOLDER / "alerts_test.yaml").read_text()
    assert [rule["alert"] for rule in RULES if f'"{rule["alert"]}"' not in tests] == []


def test_every_metric_exists_and_every_panel_gets_data(start_sandbox, tmp_path):
    sandbox = start_sandbox()
    target = {"targets": [f"127.0.0.1:{sandbox.env['METRICS_PORT']}"]}
    config = {
        "global": {"scrape_interval": "1s"},
        "rule_files": [str(FOLDER / "alerts.yaml")],
        "scrape_configs": [{"job_name": "karpenter", "static_configs": [target]}],
    }
    (tmp_path / "prometheus.yaml").write_text(json.dumps(config))
    port = spare_port()
    argv = [
        "prometheus",
        f"--config.file={tmp_path / 'prometheus.yaml'}",
        f"--storage.tsdb.path={tmp_path / 'data'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    # A busy node that is held back, and one whose drain never ends.
    eager = {"limits": {"cpu": 100}, "disruption": {"consolidateAfter": "0s"}}
    held, slow = deployment("held", cpu="100m"), deployment("slow")
    held["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    slow["spec"]["template"]["metadata"]["annotations"] = {"sandbox.tenon.sh/stop-after": "1h"}
    slow["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 3600
    sandbox.apply(node_class(), node_pool("held", **eager), node_pool("slow"), held, slow)

    with serving(argv, port, tmp_path / "prometheus.log") as url:
        [pod] = wait_for(lambda: sandbox.running_pods("app=slow"), "the pod")
        sandbox.event("health", pod["spec"]["nodeName"])
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def has_data(query):
            for name, value in VARIABLES.items():
                query = query.replace(name, value)
            try:
                reply = opener.open(
                    f"{url}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
                )
            except urllib.error.HTTPError as error:
                assert error.code == 503, f"{query}: {error.read()}"  # It is still starting.
                return False
            return json.load(reply)["data"]["result"]

        named = set(re.findall(METRIC, json.dumps([[rule["expr"] for rule in RULES], DASHBOARD])))
        for metric in sorted(named - NEVER_SEEN):
            wait_for(lambda metric=metric: has_data(metric), metric)
        for title, query in QUERIES:
            wait_for(lambda query=query: has_data(query.removesuffix(" > 0")), f"data in {title}")
        assert has_data('operator_status_condition_count{kind="EC2NodeClass", type="Ready"}')
    reference = (ROOT / "docs/metrics.md").read_text()
    assert [metric for metric in NEVER_SEEN if metric not in reference] == []
