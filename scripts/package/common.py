"""Running programs, and writing archives that depend only on their content."""

import gzip
import os
import shlex
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The toolchain, whose libraries are shipped.
ENV = (ROOT / ".env").resolve()


class PackagingError(Exception):
    pass


def run(*argv: str | Path) -> str:
    words = [str(word) for word in argv]
    done = subprocess.run(words, text=True, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode != 0:
        raise PackagingError(f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def binutil(name: str) -> Path:
    """The toolchain's own, which has the platform in its name."""
    return next((ENV / "bin").glob(f"*-conda-linux-gnu-{name}"))


def write_tar(target: Path, folder: Path, prefix: str = "") -> None:
    """Root owns all of it, and all times are SOURCE_DATE_EPOCH."""

    def neutral(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mtime = int(os.environ.get("SOURCE_DATE_EPOCH") or 0)
        entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
        return entry

    with (
        target.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if target.suffix == ".gz" else file as stream,
        tarfile.open(fileobj=stream, mode="w") as tar,
    ):
        for path in sorted(folder.rglob("*")):
            tar.add(path, prefix + str(path.relative_to(folder)), recursive=False, filter=neutral)
