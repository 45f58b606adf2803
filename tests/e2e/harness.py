"""Drives a real `tenon-sandbox` for the end-to-end tests."""

import base64
import configparser
import json
import os
import shlex
import signal
import ssl
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from functools import cached_property
from pathlib import Path

import botocore.config
import botocore.session

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TENON_BIN", ROOT / "build/bin"))
# Nothing of the user's own: no kubeconfig, AWS profile, credentials or proxy.
CLEAN_ENV = {"PATH": os.pathsep.join([str(BIN), str(ROOT / ".env/bin"), os.environ["PATH"]])}
ACCOUNT = "111122223333"
PATIENCE = 120  # Seconds. Generous, since tests share their machine.


def run(*argv, env=CLEAN_ENV, stdin=None, check=True):
    """Runs a program to its end. Unless `check` is false, it must succeed."""
    argv = [str(word) for word in argv]
    done = subprocess.run(argv, env=env, input=stdin, text=True, capture_output=True, timeout=600)
    assert not check or done.returncode == 0, f"{shlex.join(argv)}\n{done.stdout}{done.stderr}"
    return done


def wait_for(condition, what, timeout=PATIENCE):
    """Calls `condition` until it gives something true, and returns that."""
    deadline, pause = time.monotonic() + timeout, 0.1
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return result


def as_flags(options):
    """`{"boot_seconds": 0, "record": True}` as `--boot-seconds=0 --record`."""
    names = {key: "--" + key.replace("_", "-") for key in options}
    return [names[k] if value is True else f"{names[k]}={value}" for k, value in options.items()]


def controller_flags(variables):
    return [f"--controller-env={key}={value}" for key, value in (variables or {}).items()]


def printed_policy(*flags, cluster="demo"):
    """What `tenon iam` prints for a sandbox's cluster."""
    place = ["--cluster-name", cluster, "--region", "us-east-1", "--account", ACCOUNT]
    return run("tenon", "iam", *place, *flags).stdout


def condition(obj, kind):
    """An object's status condition, or an empty dict."""
    conditions = (obj or {}).get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def is_ready(obj):
    return condition(obj, "Ready").get("status") == "True"


class Sandbox:
    """One sandbox. Keyword arguments of its commands become flags."""

    wait_for = staticmethod(wait_for)

    def __init__(self, folder):
        self.dir = Path(folder)
        self.env = CLEAN_ENV

    def command(self, name, *words, check=True, **options):
        argv = ["tenon-sandbox", name, "--dir", self.dir, *words, *as_flags(options)]
        return run(*argv, check=check)

    def up(self, controller_env=None, iam_flags=("--with=all",), **options):
        """Nodes boot at once unless `boot_seconds` says otherwise.

        Without an `iam_policy`, the controller has exactly what `tenon iam` prints for `iam_flags`.
        With `None`, it may do anything.
        """
        if "iam_policy" not in options:
            options["iam_policy"] = self.dir.with_name(f"{self.dir.name}-policy.json")
            cluster = options.get("cluster_name", "demo")
            options["iam_policy"].write_text(printed_policy(*iam_flags, cluster=cluster))
        elif options["iam_policy"] is None:
            del options["iam_policy"]
        self.command("up", *controller_flags(controller_env), **{"boot_seconds": 0, **options})
        exports = [shlex.split(line)[1] for line in (self.dir / "env").read_text().splitlines()]
        self.env = CLEAN_ENV | {"HOME": str(self.dir)} | dict(e.split("=", 1) for e in exports)
        return self

    def down(self):
        self.command("down")

    # Processes: controller, apiserver, etcd, scheduler or controller-manager.

    def start(self, component="controller", controller_env=None, **options):
        self.command("start", component, *controller_flags(controller_env), **options)

    def restart(self, component="controller", controller_env=None, **options):
        self.command("restart", component, *controller_flags(controller_env), **options)

    def stop(self, component="controller"):
        self.command("stop", component)

    def pid(self, component="controller"):
        return int((self.dir / f"{component}.pid").read_text())

    def kill(self, component="controller"):
        """`kill -9`, which returns once the process has gone."""
        os.kill(self.pid(component), signal.SIGKILL)
        self.stop(component)

    def log(self, component="controller"):
        return (self.dir / f"{component}.log").read_text()

    def log_entries(self):
        """The controller's log, a dict a line."""
        lines = self.log().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def metrics(self):
        return self._open(f"http://127.0.0.1:{self.env['METRICS_PORT']}/metrics").read().decode()

    # Kubernetes, as its administrator.

    def kubectl(self, *words, stdin=None, check=True):
        return run("kubectl", *words, env=self.env, stdin=stdin, check=check)

    def apply(self, *manifests):
        """Each is YAML text, a dict or a path."""

        def text(each):
            if isinstance(each, dict):
                return "# JSON\n" + json.dumps(each)  # The comment keeps kubectl reading YAML.
            return each.read_text() if isinstance(each, Path) else each

        self.kubectl("apply", "-f", "-", stdin="\n---\n".join(map(text, manifests)))

    def get(self, resource, name=None, namespace=None, selector=None):
        """Like `kubectl get -o json`, but cheap enough to poll.

        With a name: the object, or None. Without: a list, by default from every namespace.
        """
        prefix, plural, namespaced = self._resources[resource.lower()]
        if namespaced and (namespace or name):
            prefix += f"/namespaces/{namespace or 'default'}"
        if name is None:
            query = urllib.parse.urlencode({"labelSelector": selector or ""})
            return self.api(f"{prefix}/{plural}?{query}")["items"]
        try:
            return self.api(f"{prefix}/{plural}/{name}")
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    def api(self, path, body=None, accept="application/json"):
        """GETs from the API server, or POSTs a body."""
        config = self._kubeconfig
        token = config["users"][0]["user"]["token"]
        headers = {"Authorization": f"Bearer {token}", "Accept": accept}
        url = config["clusters"][0]["cluster"]["server"] + path
        return json.load(self._open(url, body, headers))

    def running_pods(self, selector=None):
        pods = self.get("pods", selector=selector)
        return [p for p in pods if is_ready(p) and "deletionTimestamp" not in p["metadata"]]

    # AWS.

    def aws(self, *words, admin=True, check=True):
        """The real `aws` command, which takes a second to start. Gives its JSON if it succeeded."""
        profile = ["--profile", "admin"] if admin else []
        done = run("aws", *profile, "--output", "json", *words, env=self.env, check=check)
        return json.loads(done.stdout or "{}") if check else done

    def client(self, service):
        """The administrator's botocore client, for when `aws` would be too slow."""
        settings = configparser.ConfigParser()
        settings.read(self.env["AWS_CONFIG_FILE"])
        admin = settings["profile admin"]
        return self._aws_session.create_client(
            service,
            region_name=admin["region"],
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=admin["aws_access_key_id"],
            aws_secret_access_key=admin["aws_secret_access_key"],
            config=botocore.config.Config(proxies={}, retries={"total_max_attempts": 1}),
        )

    def instances(self, terminated=False, templates=False):
        """The truth, whatever the faults, oldest first: `tenon-sandbox instances -o json`."""
        return self._steer("instances", {"all": terminated, "templates": templates})

    def calls(self, action=None):
        """The controller's calls: all, or those of one action (`CreateFleet`) but for dry runs."""
        calls = self._steer("calls", {})
        if action is None:
            return calls
        return [
            c
            for c in calls
            if action in (c["action"], c["action"].split(":")[1]) and not c["dryRun"]
        ]

    def fault(self, kind, **options):
        self.command("fault", kind, **options)

    def clear_faults(self, *kind):
        self.command("fault", "clear", *kind)

    def event(self, kind, instance, **options):
        self.command("event", kind, instance, **options)

    def _steer(self, name, request):
        return json.load(self._open(f"{self.env['AWS_ENDPOINT_URL']}/sandbox/{name}", request))

    def _open(self, url, body=None, headers=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self._opener.open(urllib.request.Request(url, data, headers), timeout=PATIENCE)

    @cached_property
    def _aws_session(self):
        return botocore.session.Session()

    @cached_property
    def _kubeconfig(self):
        return json.loads((self.dir / "kubeconfig").read_text())

    @cached_property
    def _opener(self):
        ca = base64.b64decode(
            self._kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"]
        )
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=ca.decode()))
        return urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)

    @cached_property
    def _resources(self):
        """Each resource's path, by its plural, singular and short names. Core kinds win."""
        found = {}
        aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        for root in ("/apis", "/api"):
            groups = self.api(root, accept=aggregated)["items"]
            # The preferred version is listed first, and some kinds have only an older one.
            for group, version in ((g, v) for g in groups for v in reversed(g["versions"])):
                prefix = "/".join(
                    filter(None, [root, group["metadata"].get("name"), version["version"]])
                )
                for each in version["resources"]:
                    entry = (prefix, each["resource"], each["scope"] == "Namespaced")
                    for name in (
                        each["resource"],
                        each["singularResource"],
                        *each.get("shortNames", []),
                    ):
                        found[name] = entry
        return found
