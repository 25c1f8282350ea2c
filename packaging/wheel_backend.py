"""Makes the wheel of an install: as pip's build backend (PEP 517), or by `wheel_backend.py FOLDER`.

It runs in the project's top folder, and takes make's variables from the environment. The wheel holds no Python, so one
serves every version. Its files go in the environment's own bin, lib and include, which is where mpi4py looks.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

SUMMARY = "An MPI 5.0 library, with its launcher and compiler wrappers, for mpi4py, C and Fortran"
# The libraries that the manylinux tags let a wheel count on.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|util|pthread|gcc_s)\.so\.\d|ld(-linux|64).*")
OLDEST_GLIBC = (2, 17)


def cargo_field(name: str) -> str:
    return str(re.findall(rf'(?m)^{name} = "(.*)"', Path("Cargo.toml").read_text())[0])


def stem() -> str:
    return f"fastbox_mpi-{cargo_field('version')}"


def metadata() -> str:
    fields = {
        "Metadata-Version": "2.2",
        "Name": "fastbox-mpi",
        "Version": cargo_field("version"),
        "Summary": SUMMARY,
        "License": cargo_field("license"),
        "Classifier": "Operating System :: POSIX :: Linux",
        "Description-Content-Type": "text/markdown",
    }
    return "".join(f"{key}: {value}\n" for key, value in fields.items()) + "\n" + Path("README.md").read_text("utf-8")


def run(*words: str | Path) -> None:
    # The descriptors of make's job server must stay open.
    subprocess.run(words, check=True, close_fds=False)


def install(prefix: Path) -> None:
    for variable, usual in ("CARGO", "cargo"), ("CC", "cc"), ("MAKE", "make"), ("READELF", "readelf"):
        if not shutil.which(name := command(variable, usual)[0]):
            sys.exit(f"There is no {name}. Building Fastbox MPI needs make, GCC and Rust {cargo_field('rust-version')}.")
    # mpi4py's wheel has no build for the standard ABI.
    run(*command("MAKE", "make"), "install", f"PREFIX={prefix}", "DESTDIR=", "DEFAULT_ABI=mpich", "STATIC=no")


def command(variable: str, usual: str) -> list[str]:
    return shlex.split(os.environ.get(variable) or usual)


def replace_links(prefix: Path) -> None:
    """A wheel cannot hold links, and a copy of a library would be a second MPI in the process."""
    for link in sorted(path for path in prefix.rglob("*") if path.is_symlink()):
        target, folder = os.readlink(link), link.parent.relative_to(prefix).as_posix()
        link.unlink()
        if folder == "bin":
            run(*command("CC", "cc"), "-O2", "-s", "packaging/alias.c", "-o", link)
        elif folder == "lib":
            link.write_text(f"INPUT({target})\n")
        elif folder.startswith("lib/"):
            run("packaging/make-stub", link, target)
        else:
            shutil.copy(link.parent / target, link)


def platform_tag(files: list[Path]) -> str:
    """manylinux, with the newest glibc that a file needs, unless one needs more than such a system has."""
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    listing = subprocess.check_output(
        [*command("READELF", "readelf"), "--wide", "--dynamic", "--version-info", *map(str, binaries)],
        env={**os.environ, "LC_ALL": "C"},
        text=True,
    )
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", listing)) - {file.name for file in binaries}
    versions = [(int(major), int(minor)) for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", listing)]
    if "GLIBC_ABI_DT_RELR" in listing:
        versions.append((2, 36))
    plain = re.sub(r"\W", "_", sysconfig.get_platform())
    if not versions or not all(map(SYSTEM_LIBRARY.fullmatch, needed)):
        return plain
    major, minor = max(OLDEST_GLIBC, *versions)
    return plain.replace("linux", f"manylinux_{major}_{minor}", 1)


def write_wheel(path: Path, members: dict[str, tuple[bytes, bool]], record_name: str) -> None:
    """Each member is its contents, and whether it is executable."""
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    for name, (data, _) in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(data)])
    rows.writerow([record_name, "", ""])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, (data, executable) in {**members, record_name: (record.getvalue().encode(), False)}.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if executable else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    """Lets pip resolve the other packages before the long build."""
    folder = Path(metadata_directory, f"{stem()}.dist-info")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text(metadata(), "utf-8")
    return folder.name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch)
        install(prefix)
        replace_links(prefix)
        files = sorted(path for path in prefix.rglob("*") if path.is_file())
        tag = f"py3-none-{platform_tag(files)}"
        members = {
            f"{stem()}.data/data/{file.relative_to(prefix)}": (file.read_bytes(), bool(file.stat().st_mode & 0o100))
            for file in files
        }
    about = {
        **{licence.name: licence.read_text() for licence in sorted(Path().glob("LICENSE-*"))},
        "METADATA": metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: fastbox-mpi\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    members.update({f"{stem()}.dist-info/{name}": (text.encode(), False) for name, text in about.items()})
    wheel = Path(wheel_directory, f"{stem()}-{tag}.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    write_wheel(wheel, members, f"{stem()}.dist-info/RECORD")
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The files that git tracks."""
    path = Path(sdist_directory, f"{stem()}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")[:-1]:
            archive.add(name, f"{stem()}/{name}")
        about, entry = metadata().encode(), tarfile.TarInfo(f"{stem()}/PKG-INFO")
        entry.size = len(about)
        archive.addfile(entry, io.BytesIO(about))
    return path.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
