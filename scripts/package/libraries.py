"""The shared libraries that a program needs."""

import re
import shutil
from pathlib import Path

from common import ENV, PackagingError, binutil, run


def glibc_folder() -> Path:
    return next(ENV.glob("*-conda-linux-gnu/sysroot/lib64"))


def needed_by(program: Path) -> tuple[list[Path], list[Path]]:
    """All that it loads, at any depth: the toolchain's libraries, and the parts of glibc."""
    own: list[Path] = []
    glibc: list[Path] = []
    waiting = [program]
    while waiting:
        for name in run("patchelf", "--print-needed", waiting.pop()).split():
            path, found = ENV / "lib" / name, own
            if (glibc_folder() / name).exists():
                path, found = glibc_folder() / name, glibc
            if not path.exists():
                raise PackagingError(f"{program.name} needs {name}, which is not in {ENV}/lib")
            if path not in found:
                found.append(path)
                waiting.append(path)
    return sorted(own), sorted(glibc)


def copy_library(source: Path, folder: Path) -> None:
    target = folder / source.name
    shutil.copyfile(source, target)
    run(binutil("strip"), "--strip-debug", target)

    # The installer wrote the toolchain's path into some, as the place of OpenSSL's configuration
    # and modules. On another machine anyone might own that path, and so run code in Tenon.
    def below_usr(text: re.Match[bytes]) -> bytes:
        return text[0].replace(bytes(ENV), b"/usr").ljust(len(text[0]), b"\0")

    target.write_bytes(re.sub(re.escape(bytes(ENV)) + rb"[^\0]*", below_usr, target.read_bytes()))


def point_at(program: Path, library_path: str) -> None:
    run("patchelf", "--force-rpath", "--set-rpath", library_path, program)


def check_hardening(program: Path) -> None:
    """Those of the protections in cmake/toolchain.cmake that leave a trace in the file."""
    text = run(binutil("readelf"), "--wide", "--segments", "--dynamic", "--dyn-syms", program)
    traces = {
        "PIE": r"Flags:.* PIE",
        "RELRO": r"GNU_RELRO",
        "immediate binding": r"Flags:.* NOW",
        "a stack that cannot run": r"GNU_STACK .* RW  ",
        "the stack protector": r"__stack_chk_fail",
        "_FORTIFY_SOURCE": r"__\w+_chk@",
        "_GLIBCXX_ASSERTIONS": r"__glibcxx_assert_fail",
    }
    if missing := [name for name, trace in traces.items() if not re.search(trace, text)]:
        raise PackagingError(f"{program.name} lacks {', '.join(missing)}; use -DTENON_HARDEN=ON")
