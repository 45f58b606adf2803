"""Each flavour's own controller, with no chart and no further setting, gives a pod a node."""

import eks_guides
import pytest
from harness import wait_for
from openshift_cluster import INFRA, copied_class, pool, workload

FLAVORS = {
    "eks": ("demo", [eks_guides.provisioner(), eks_guides.node_template()]),
    "hosted": (INFRA, [pool("default")]),
    "openshift": (INFRA, [pool("default"), copied_class()]),
    "openshift-standalone": (INFRA, [pool("default")]),
}


@pytest.mark.parametrize("flavor", FLAVORS)
def test_a_pod_gets_a_node(start_sandbox, flavor):
    cluster, manifests = FLAVORS[flavor]
    sandbox = start_sandbox(flavor=flavor, cluster_name=cluster, iam_policy=None)
    sandbox.apply(*manifests, workload("web"))
    wait_for(lambda: sandbox.running_pods("app=web"), "the pod")
    assert len(sandbox.instances()) == 1
    sandbox.down()
