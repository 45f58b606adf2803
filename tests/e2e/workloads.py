"""Manifests for the end-to-end tests."""

DISCOVERY = [{"tags": {"karpenter.sh/discovery": "demo"}}]


def node_class(name="default", **spec):
    return {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": name},
        "spec": {
            "role": "KarpenterNodeRole-demo",
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "subnetSelectorTerms": DISCOVERY,
            "securityGroupSelectorTerms": DISCOVERY,
            **spec,
        },
    }


def node_pool(name, types=("m5.large",), capacity=("on-demand",), class_name="default", **spec):
    def one_of(key, values):
        return {"key": key, "operator": "In", "values": list(values)}

    template = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": class_name},
        "requirements": [
            one_of("node.kubernetes.io/instance-type", types),
            one_of("karpenter.sh/capacity-type", capacity),
        ],
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"spec": template}, "disruption": {"consolidateAfter": "Never"}}
        | spec,
    }


def deployment(name, replicas=1, cpu="1", pool=None):
    """Pods labelled `app=name`, for the pool of the same name unless told."""
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": cpu}}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {
                    "nodeSelector": {"karpenter.sh/nodepool": pool or name},
                    "terminationGracePeriodSeconds": 0,
                    "containers": [container],
                },
            },
        },
    }
