"""The licences of all that is shipped, from the records of the toolchain's packages."""

import json
import shutil
from pathlib import Path
from typing import Any

from common import ENV, ROOT, PackagingError

# Compiled into the program, so no library of theirs need show.
HEADER_PACKAGES = {"cli11", "fmt", "libboost-headers", "simdjson", "tomlplusplus"}
# GCC's packages have only the exception to this licence.
GPL = Path("/usr/share/common-licenses/GPL-3")


def texts_of(package: dict[str, Any]) -> list[Path]:
    cached = Path(package["extracted_package_dir"], "info/licenses")
    texts = [path for path in sorted(cached.rglob("*")) if path.is_file()]
    texts = texts or [ENV / name for name in package["files"] if name.startswith("share/licenses/")]
    if not texts:
        raise PackagingError(
            f"the licence of {package['name']} is not in {cached}; if the package cache was "
            "cleaned, delete .env and run make again"
        )
    return texts + ([GPL] if "GPL-3" in package["license"] and GPL.exists() else [])


def write_licences(shipped: list[Path], target: Path) -> None:
    """One text file: a table of the packages that `shipped` comes from, and then each licence."""
    wanted = {str(path.resolve().relative_to(ENV)) for path in shipped}
    records = [json.loads(path.read_text()) for path in sorted(ENV.glob("conda-meta/*.json"))]
    packages = [p for p in records if p["name"] in HEADER_PACKAGES or wanted & set(p["files"])]
    if unowned := wanted.difference(*(package["files"] for package in packages)):
        raise PackagingError(f"no package owns {', '.join(sorted(unowned))}")

    with target.open("wb") as out:
        out.write(b"Tenon is shipped with these packages, as conda-forge builds them.\n\n")
        for package in packages:
            out.write("{name:24}{version:14}{license}\n".format_map(package).encode())
        sections = [(f"{p['name']} {p['version']}", texts_of(p)) for p in packages]
        for title, texts in [*sections, ("Instance types and prices", [ROOT / "data/README.md"])]:
            for path in texts:
                out.write(f"\n{'=' * 80}\n{title}: {path.name}\n{'=' * 80}\n\n".encode())
                with path.open("rb") as text:
                    shutil.copyfileobj(text, out)
