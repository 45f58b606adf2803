"""The OCI image: the program, its libraries, glibc and the CA certificates. It has no shell."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import ENV, PackagingError, run, write_tar
from libraries import glibc_folder, point_at

CERTIFICATES = ENV / "ssl/cacert.pem"
USER = "65532:65532"
SIZE_LIMIT = 100_000_000


def lay_out(tree: Path, glibc: list[Path], root: Path) -> None:
    """`tree` is the content of the archive."""
    program = root / "usr/bin/tenon"
    loader = Path(run("patchelf", "--print-interpreter", tree / "bin/tenon"))
    copies = {
        program: tree / "bin/tenon",
        root / loader.relative_to("/"): glibc_folder() / loader.name,
        root / "etc/ssl/certs/ca-certificates.crt": CERTIFICATES,
        **{root / "lib64" / path.name: path for path in glibc},
        **{root / "usr/lib/tenon" / path.name: path for path in (tree / "lib/tenon").iterdir()},
        **{root / "licenses" / path.name: path for path in tree.glob("share/doc/tenon/*LICENSE*")},
    }
    for target, source in copies.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    # The loader can expand $ORIGIN only where /proc is mounted.
    point_at(program, "/usr/lib/tenon:/lib64")
    (root / "etc/passwd").write_text(f"tenon:x:{USER}::/:/sbin/nologin\n")
    (root / "etc/group").write_text("tenon:x:65532:\n")
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    size = sum(path.stat().st_size for path in root.rglob("*"))
    if size >= SIZE_LIMIT:
        raise PackagingError(f"the image would have {size:,} bytes; keep it under {SIZE_LIMIT:,}")


@contextmanager
def scratch_registry() -> Iterator[str]:
    """crane edits only images that are in a registry, so one runs on loopback meanwhile."""
    argv = ["crane", "registry", "serve", "--address", "127.0.0.1:0"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline() if server.stderr else ""
            if not (port := re.search(r"port (\d+)", greeting)):
                raise PackagingError(f"crane's registry did not start: {greeting}")
            yield f"127.0.0.1:{port[1]}"
        finally:
            server.terminate()


def assemble(root: Path, build: dict[str, str], name: str, target: Path) -> None:
    """Writes an OCI layout as a tar file. `build` is the output of `tenon version`."""
    layer, layout = root.with_name("layer.tar"), root.with_name("layout")
    write_tar(layer, root)
    labels = {
        "title": "Tenon",
        "description": "A Kubernetes node autoscaler for AWS",
        "licenses": "Apache-2.0",
        "version": build["version"],
        "revision": build["commit"],
    }
    os.environ["DOCKER_CONFIG"] = str(root.parent)  # The user's credentials are not needed.
    with scratch_registry() as registry:
        image = f"{registry}/tenon:scratch"
        run("crane", "append", "--oci-empty-base", "--new_layer", layer, "--new_tag", image)
        run(
            *("crane", "mutate", image, "--set-platform", build["platform"], "--user", USER),
            *("--entrypoint", "/usr/bin/tenon", "--env", "PATH=/usr/bin", "--workdir", "/"),
            *("--exposed-ports", "8080/tcp,8081/tcp"),
            *(f"--label=org.opencontainers.image.{key}={text}" for key, text in labels.items()),
        )
        run("crane", "pull", "--format", "oci", image, layout)

    # The name that it gets when it is loaded.
    index = json.loads((layout / "index.json").read_text())
    index["manifests"][0]["annotations"] = {
        "io.containerd.image.name": f"{name}:{build['version']}",
        "org.opencontainers.image.ref.name": f"{name}:{build['version']}",
    }
    (layout / "index.json").write_text(json.dumps(index))
    write_tar(target, layout)
