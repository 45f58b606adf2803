"""Installs the chart into a sandbox with `helm`, and runs the controller as its pod would."""

import base64
import json
import subprocess
from pathlib import Path

import yaml
from harness import CLEAN_ENV, ROOT, run

CHART = ROOT / "charts/tenon"
# What a pod has from its cluster and its IAM role, which the sandbox supplies whatever the chart
# says. These keep all traffic on loopback.
WIRING = {
    "AWS_CONFIG_FILE",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_ENDPOINT_URL",
    "BIND_ADDRESS",
    "HEALTH_PROBE_PORT",
    "HOME",
    "METRICS_PORT",
}
SUPPLIED_UNLESS_SET = {
    "AWS_DEFAULT_REGION",
    "AWS_REGION",
    "AWS_SHARED_CREDENTIALS_FILE",
    "EKS_CONTROL_PLANE",  # The sandbox's API server is newer than the cluster that it stands for.
}
CREDENTIALS = ("AWS_ACCESS_KEY", "AWS_SECRET", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY", "AWS_CONTAINER")


def render(values, *flags, name="karpenter", namespace="karpenter"):
    """`helm template`, as a dict by kind and name."""
    argv = ["helm", "template", name, CHART, "-n", namespace, "-f", "-", *flags]
    text = run(*argv, env=CLEAN_ENV, stdin=json.dumps(values)).stdout
    objects = filter(None, yaml.load_all(text, yaml.CSafeLoader))
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def install(sandbox, values=None, *flags, name="karpenter", namespace="karpenter", kubeconfig=None):
    """Installs or upgrades a release. `values` is a dict or a path; `flags` go to `helm`.

    Start the sandbox with `no_controller=True`, and then call `start` on the result.
    """
    release = Release(sandbox, name, namespace, kubeconfig or sandbox.dir / "kubeconfig")
    text = values.read_text() if isinstance(values, Path) else json.dumps(values or {})
    # The sandbox's own copy would give each warning twice.
    release.kubectl("delete", "-f", CHART / "files/warnings.yaml", "--ignore-not-found")
    argv = ["helm", "upgrade", "--install", name, CHART, "-n", namespace, "--create-namespace"]
    release.notes = run(*argv, "-f", "-", *flags, env=release.env, stdin=text).stdout
    return release


class Release:
    def __init__(self, sandbox, name, namespace, kubeconfig):
        self.sandbox, self.name, self.namespace = sandbox, name, namespace
        self.env = sandbox.env | {"KUBECONFIG": str(kubeconfig)}
        self.root = sandbox.dir / f"pod-{name}"  # Stands for the container's `/`.
        self.notes = ""

    def kubectl(self, *words):
        """In the release's cluster and namespace. Gives the output."""
        return run("kubectl", "-n", self.namespace, *words, env=self.env).stdout

    def deployment(self):
        """As the cluster has it now, with any patches."""
        selector = f"app.kubernetes.io/instance={self.name}"
        (found,) = json.loads(self.kubectl("get", "deploy", "-l", selector, "-o", "json"))["items"]
        return found

    def start(self, extra_env=None, **options):
        """Starts or restarts the sandbox's controller as this release's pod."""
        assert self._pod()["containers"][0]["args"] == ["run"]  # As the sandbox runs it.
        self.sandbox.restart(controller_env=self.variables() | (extra_env or {}), **options)
        return self

    def spawn(self, extra_env, log):
        """Starts a further process, which needs ports of its own. The caller ends it."""
        argv = ["tenon", *self._pod()["containers"][0]["args"]]
        env = CLEAN_ENV | self.variables() | extra_env
        return subprocess.Popen(argv, env=env, stdout=log, stderr=subprocess.STDOUT)

    def variables(self):
        """The pod's environment. The sandbox's own settings are blank, which counts as unset."""
        pod = self._pod()
        container = pod["containers"][0]
        mounts = self.mount_volumes(pod)
        chosen = {}
        for entry in container["env"]:
            value = self._value_of(entry)
            mounted = any(value.startswith(path) for path in mounts)
            chosen[entry["name"]] = f"{self.root}{value}" if mounted else value

        definition = self.sandbox.dir / "sandbox-state/controller.json"
        own = json.loads(definition.read_text())["environment"]
        brings_credentials = {"AWS_SHARED_CREDENTIALS_FILE", "AWS_ACCESS_KEY_ID"} & set(chosen)
        supplied = {
            name: value
            for name, value in own.items()
            if name in SUPPLIED_UNLESS_SET
            or (name.startswith(CREDENTIALS) and not brings_credentials)
        }
        wiring = {name: own[name] for name in WIRING if name in own}
        supplied["KUBECONFIG"] = str(self.account_kubeconfig(pod["serviceAccountName"]))
        return dict.fromkeys(own, "") | supplied | chosen | wiring

    def mount_volumes(self, pod=None):
        """Writes the container's Secret volumes below `root`, and gives their mount paths."""
        pod = pod or self._pod()
        volumes = {each["name"]: each for each in pod.get("volumes", [])}
        paths = []
        for mount in pod["containers"][0].get("volumeMounts", []):
            folder = self.root / mount["mountPath"].lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            paths.append(mount["mountPath"])
            if source := volumes[mount["name"]].get("secret"):
                for key, text in self._secret(source["secretName"], source.get("optional")).items():
                    (folder / key).write_text(text)
        return paths

    def _pod(self):
        return self.deployment()["spec"]["template"]["spec"]

    def _secret(self, name, optional):
        secret = self.kubectl("get", "secret", name, "--ignore-not-found", "-o", "json")
        assert secret or optional, f"the pod would wait for secret {name}"
        data = json.loads(secret or "{}").get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _value_of(self, entry):
        source = entry.get("valueFrom", {})
        if ref := source.get("secretKeyRef"):
            return self._secret(ref["name"], ref.get("optional")).get(ref["key"], "")
        if ref := source.get("fieldRef"):
            return {"metadata.namespace": self.namespace}[ref["fieldPath"]]
        if ref := source.get("resourceFieldRef"):
            return {"requests.cpu": "100", "limits.memory": str(2**31)}[ref["resource"]]
        return entry.get("value", "")

    def account_kubeconfig(self, account):
        """Stands for the token that a pod finds mounted."""
        token = self.kubectl("create", "token", account, "--duration=24h").strip()
        config = json.loads(Path(self.env["KUBECONFIG"]).read_text())
        config["users"][0]["user"] = {"token": token}
        config["contexts"][0]["context"]["namespace"] = self.namespace
        self.root.mkdir(exist_ok=True)
        (self.root / "kubeconfig").write_text(json.dumps(config))
        return self.root / "kubeconfig"
