"""The files of a release: those in TENON_DIST, or else made from the developer's build."""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import CLEAN_ENV, ROOT, run, wait_for
from workloads import deployment, node_class, node_pool

ENV = (ROOT / ".env").resolve()
EXAMPLES = "---\n".join(path.read_text() for path in sorted(ROOT.glob("examples/*.yaml")))
UNSHARE = ["unshare", "--map-root-user", "--mount"]


def only(folder, pattern):
    (found,) = folder.glob(pattern)
    return found


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    if given := os.environ.get("TENON_DIST"):
        return Path(given).resolve()
    out = tmp_path_factory.mktemp("dist")
    flags = ["--unhardened", "--image=registry.example.com/tenon"]
    run(sys.executable, ROOT / "scripts/package", "--build", ROOT / "build", "--out", out, *flags)
    return out


@pytest.fixture(scope="module")
def archive(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved to here")
    run("tar", "-xf", only(dist, "*.tar.gz"), "-C", folder)
    return only(folder, "tenon-*")


@pytest.fixture(scope="module")
def image(dist, tmp_path_factory):
    """Its configuration, and its file system."""
    root = tmp_path_factory.mktemp("root")
    with tarfile.open(only(dist, "*.oci.tar")) as layout:

        def blob(descriptor):
            return layout.extractfile("blobs/" + descriptor["digest"].replace(":", "/"))

        manifest = json.load(blob(json.load(layout.extractfile("index.json"))["manifests"][0]))
        for layer in manifest["layers"]:
            subprocess.run(["tar", "-xz", "-C", root], input=blob(layer).read(), check=True)
        return json.load(blob(manifest["config"]))["config"], root


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox(no_controller=True)
    sandbox.apply(node_class())
    return sandbox


@pytest.fixture
def namespaces():
    if run(*UNSHARE, "true", check=False).returncode != 0:
        pytest.skip("this system gives users no namespaces")


def check_it_works(name, command, sandbox, kubeconfig):
    planned = run(*command, "plan", "-f", "-", "-o", "json", stdin=EXAMPLES)
    assert planned.stdout == run("tenon", "plan", "-f", "-", "-o", "json", stdin=EXAMPLES).stdout

    env = sandbox.env | {"KUBECONFIG": str(kubeconfig)}
    with subprocess.Popen([*command, "run"], env=env) as controller:
        try:
            sandbox.apply(node_pool(name), deployment(name))
            wait_for(lambda: controller.poll() or sandbox.running_pods(f"app={name}"), "the pod")
        finally:
            controller.terminate()
    assert controller.returncode == 0


def test_the_archive_works_with_the_toolchain_hidden(archive, sandbox, namespaces):
    hidden = [*UNSHARE, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ENV]
    assert run(*hidden, "ls", ENV, env={"PATH": os.defpath}).stdout == ""
    check_it_works("archive", [*hidden, archive / "bin/tenon"], sandbox, sandbox.dir / "kubeconfig")


def test_the_image_works_read_only_and_as_any_user(image, sandbox, namespaces):
    config, root = image
    assert config["User"] == "65532:65532"
    assert sum(path.stat().st_size for path in root.rglob("*")) < 100_000_000
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    (root / "kubeconfig").write_bytes((sandbox.dir / "kubeconfig").read_bytes())
    read_only = [*UNSHARE, "sh", "-c", 'mount -o bind,ro "$0" "$0" && exec "$@"', root]
    as_a_stranger = ["unshare", "--map-user=1000710000", "--map-group=0", f"--root={root}"]
    command = [*read_only, *as_a_stranger, *config["Entrypoint"]]
    check_it_works("image", command, sandbox, "/kubeconfig")


def test_checksums_licences_and_the_chart(dist, archive):
    sums = {p.name: hashlib.sha256(p.read_bytes()).hexdigest() for p in dist.glob("tenon-*")}
    listed = dict(reversed(line.split()) for line in (dist / "SHA256SUMS").read_text().splitlines())
    assert listed == sums and len(sums) == 4

    licences = only(dist, "*.licenses.txt").read_text(errors="replace")
    assert all(f"\n{name} " in licences for name in ("openssl", "highs", "cli11", "libstdcxx"))
    assert not [p.name for p in archive.glob("lib/tenon/*") if bytes(ENV) in p.read_bytes()]

    version = json.loads(run(archive / "bin/kubectl-tenon", "version", "-o", "json").stdout)[
        "version"
    ]
    assert f"appVersion: {version}\n" in (ROOT / "charts/tenon/Chart.yaml").read_text()
    for chart in (only(dist, "*.tgz"), archive / "share/tenon/charts/tenon"):
        rendered = run("helm", "template", chart, "--set=settings.clusterName=demo").stdout
        assert f'tenon:{version}"' in rendered and "name: provisioners.karpenter.sh" in rendered


def test_cmake_installs_programs_that_run(tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", tmp_path)
    built = run(ROOT / "build/bin/tenon", "version").stdout
    assert run(tmp_path / "bin/tenon", "--version").stdout == built
    assert (tmp_path / "share/zsh/site-functions/_tenon").exists()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["conv"], ["convert"]),
        (["plan", "--pr"], ["--prices", "--preference-policy"]),
        (["plan", "-o", ""], ["table", "wide", "json", "html"]),
        (["plan", "--output", "=", "j"], ["json"]),
        (["plan", "-f", ""], []),  # Leaves it to bash, which offers files.
        (["run", "--dry-run", "--kube-client-q"], ["--kube-client-qps"]),
        (["completion", "z"], ["zsh"]),
    ],
)
def test_bash_completes(words, offered):
    script = 'source <(tenon completion bash); COMP_WORDS=(tenon "$@"); COMP_CWORD=$#; _tenon'
    done = run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', "-", *words, env=CLEAN_ENV)
    assert done.stdout.split() == offered
