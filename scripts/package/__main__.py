"""Makes the files of a release from a build tree. `make dist` runs it."""

import argparse
import hashlib
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import image
import libraries
from common import ROOT, PackagingError, binutil, run, write_tar
from licences import write_licences


def package_chart(version: str, image_name: str, work: Path, out: Path) -> None:
    chart = work / "chart"
    shutil.copytree(ROOT / "charts/tenon", chart)
    text, count = re.subn(
        r"(?m)^  tenon\.sh/image:.*$",
        lambda _: f"  tenon.sh/image: {json.dumps(image_name)}",
        (chart / "Chart.yaml").read_text(),
    )
    assert count == 1
    (chart / "Chart.yaml").write_text(text)
    run("helm", "package", chart, "--version", version, "--app-version", version, "-d", out)


def package(options: argparse.Namespace, work: Path, out: Path) -> None:
    tree = work / "tree"
    run("cmake", "--install", options.build, "--component", "tenon", "--prefix", tree)
    program = tree / "bin/tenon"
    if not options.unhardened:
        libraries.check_hardening(program)
    run(binutil("strip"), program)

    own, glibc = libraries.needed_by(program)
    (tree / "lib/tenon").mkdir(parents=True)
    for library in own:
        libraries.copy_library(library, tree / "lib/tenon")
    libraries.point_at(program, "$ORIGIN/../lib/tenon")
    build = json.loads(run(program, "version", "-o", "json"))
    platform = build["platform"].replace("/", "-")
    stem = f"tenon-{build['version']}-{platform}"

    licences = tree / "share/doc/tenon/THIRD-PARTY-LICENSES"
    write_licences([*own, *glibc, image.CERTIFICATES], licences)
    shutil.copy(licences, out / f"{stem}.licenses.txt")
    write_tar(out / f"{stem}.tar.gz", tree, prefix=f"{stem}/")
    image.lay_out(tree, glibc, work / "root")
    image.assemble(work / "root", build, options.image, out / f"{stem}.oci.tar")
    package_chart(build["version"], options.image, work, out)

    sums = [
        f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in sorted(out.iterdir())
    ]
    (out / "SHA256SUMS").write_text("".join(sums))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/package", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="where tenon was built")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the files")
    parser.add_argument("--image", default="tenon", help="the repository that the chart will name")
    parser.add_argument("--unhardened", action="store_true", help="accept a developer's build")
    options = parser.parse_args()
    if not re.fullmatch(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*", options.image):
        parser.error(f"{options.image!r} is no repository; write one in lower case, with no tag")

    # Nothing reaches the folder unless everything was made.
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder, "out")
        made.mkdir()
        try:
            package(options, Path(folder), made)
        except (PackagingError, OSError) as error:
            sys.exit(f"scripts/package: {error}")
        shutil.copytree(made, options.out, dirs_exist_ok=True)
        for path in sorted(made.iterdir()):
            print(f"{path.stat().st_size / 1e6:6.1f} MB  {options.out / path.name}")


if __name__ == "__main__":
    main()
