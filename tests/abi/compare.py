#!/usr/bin/env python3
"""Compares an install's constants, layouts, prototypes and exported names with other MPIs' own.

usage: compare.py PREFIX

The references are Debian's Open MPI and MPICH, and mpi_abi.h and mpi.h from conda-forge's MPICH 5.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
LANGUAGES = [("gcc", "c", "c89"), ("gcc", "c", "c11"), ("g++", "c++", "c++98"), ("g++", "c++", "c++17")]
STATUS_FIELDS = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"]
INTEGER_TYPES = ["MPI_Aint", "MPI_Offset", "MPI_Count"]

# What a vendor's release says about itself, and what MPICH 4 lacks and so defines as null.
VERSIONED = {"MPI_VERSION", "MPI_SUBVERSION", "MPI_INTEGER16"}
# Vendors declare some inputs of these without const.
WITHOUT_CONST = {"MPI_Address", "MPI_Type_hindexed", "MPI_Type_struct", "MPI_Pready_list"}


@dataclass(frozen=True)
class Reference:
    """Another MPI's header and libraries, and ours for the same ABI."""

    name: str
    header: Path
    our_header: Path
    our_library: Path
    libraries: tuple[Path, ...] = ()
    # Its C++ and mpi_f08 libraries, which run over ours.
    clients: tuple[Path, ...] = ()
    differences: frozenset[str] = frozenset()
    # The libraries of its launcher and daemons.
    runtime: tuple[Path, ...] = ()

    @property
    def flags(self) -> list[str]:
        return [f"-I{self.header.parent}", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0", "-w"]


def run(*command: str | Path, source: str | None = None) -> str:
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr[:4000])
    return done.stdout


def words_in(reference: Reference) -> set[str]:
    return set(re.findall(r"\w+", run("gcc", "-E", "-P", "-dD", *reference.flags, reference.header)))


def constants_and_layouts(reference: Reference) -> Iterator[str]:
    """Evaluates each expression under both headers in one program, so that addresses compare too."""
    rows = (line.split() for line in (ROOT / "src/abi/constants.txt").read_text().splitlines())
    types = {row[0]: row[1] for row in rows if row and row[0].startswith("MPI_")}
    ours = set(re.findall(r"\w+", reference.our_header.read_text()))
    shared = (words_in(reference) & ours) - reference.differences
    sized = {*INTEGER_TYPES, "MPI_Status", *(kind for kind in types.values() if kind in shared)}
    expressions = [name for name in types if name in shared]
    expressions += [f"sizeof({kind})" for kind in sorted(sized)]
    expressions += [f"offsetof(MPI_Status, {field})" for field in STATUS_FIELDS]
    values = "".join(f"*out++ = (long long)({expression});" for expression in expressions)
    with tempfile.TemporaryDirectory() as folder:
        sources = {
            side: f'#include <stddef.h>\n#include "{header}"\nvoid {side}(long long *out) {{ {values} }}'
            for side, header in [("ours", reference.our_header), ("theirs", reference.header)]
        }
        sources["main"] = f"""#include <stdio.h>
            void ours(long long *), theirs(long long *);
            int main(void) {{
                static long long a[{len(expressions)}], b[{len(expressions)}];
                ours(a), theirs(b);
                for (int i = 0; i < {len(expressions)}; i++) printf("%lld %lld\\n", a[i], b[i]);
            }}"""
        for name, text in sources.items():
            Path(folder, f"{name}.c").write_text(text)
        program, library = Path(folder, "values"), reference.our_library
        files = sorted(Path(folder).glob("*.c"))
        run("gcc", *reference.flags, *files, library, f"-Wl,-rpath,{library.parent}", "-o", program)
        pairs = [line.split() for line in run(program).splitlines()]
    for expression, (our_value, their_value) in zip(expressions, pairs, strict=True):
        if our_value != their_value:
            yield f"{expression} is {our_value}, not {their_value}"


def prototypes(reference: Reference) -> Iterator[str]:
    """Repeats our declarations after theirs, so that the compiler reports any conflict."""
    theirs = words_in(reference)
    macros = set(re.findall(r"#define (\w+)", run("gcc", "-E", "-dM", *reference.flags, reference.header)))
    ours = re.findall(r"^(\w+ P?(MPI_\w+)\(.*\);)$", reference.our_header.read_text(), re.MULTILINE)
    skipped = macros | reference.differences
    repeated = "\n".join(line for line, name in ours if name in theirs and name not in skipped)
    try:
        run(
            "gcc",
            *reference.flags,
            "-include",
            reference.header,
            "-fsyntax-only",
            "-xc",
            "-",
            source=repeated,
        )
    except RuntimeError as conflict:
        yield str(conflict)


def symbols(library: Path, which: str) -> dict[str, int | None]:
    """Dynamic symbols without a version, with the size of those that are data."""
    rows = (line.split() for line in run("nm", "-D", "-P", which, library).splitlines())
    return {
        row[0]: int(row[3], 16) if row[1] in "BDRV" and len(row) > 3 else None
        for row in rows
        if "@" not in row[0] and row[1] != "w"
    }


def exported_names(reference: Reference) -> Iterator[str]:
    """Whatever their header declares, their Fortran library defines or their other libraries import."""
    ours = symbols(reference.our_library, "--defined-only")
    declared = words_in(reference)
    wanted: dict[str, int | None] = {}
    if not reference.libraries:
        functions = re.findall(r"^\w+ (P?MPI_\w+)\(", reference.header.read_text(), re.MULTILINE)
        wanted = dict.fromkeys(functions)
    for library in reference.libraries:
        for name, size in symbols(library, "--defined-only").items():
            fortran = re.fullmatch(r"p?mpi_\w+_", name) and not re.search(r"f08|cdesc", name)
            if fortran or (name in declared and not name.startswith("QMPI")):
                wanted[name] = size
    for client in reference.clients:
        imports = symbols(client, "--undefined-only")
        wanted |= {name: None for name in imports if name not in wanted and re.search("(?i)mpi", name)}
    missing = sorted(wanted.keys() - ours.keys())
    if missing:
        yield f"{len(missing)} names are missing: {' '.join(missing[:40])}"
    for name, size in wanted.items():
        if size and name in ours and ours[name] != size:
            yield f"{name} has {ours[name]} bytes, not {size}"


def leaves_their_runtime_alone(reference: Reference) -> Iterator[str]:
    """With LD_PRELOAD exported, a name that we share with their launcher's libraries would replace theirs."""
    ours = symbols(reference.our_library, "--defined-only")
    for library in reference.runtime:
        if shared := ours.keys() & symbols(library, "--defined-only").keys():
            yield f"{library.name} defines these too: {' '.join(sorted(shared))}"


def standard_functions(prefix: Path) -> Iterator[str]:
    names = [line for line in (ROOT / "tests/abi/functions.txt").read_text().splitlines() if line.startswith("MPI_")]
    declared = set(re.findall(r"(\w+)\(", (prefix / "include/mpi.h").read_text()))
    ours = declared & symbols(prefix / "lib/libmpi_abi.so.1", "--defined-only").keys()
    yield from (f"{twin} is missing" for name in names for twin in (name, f"P{name}") if twin not in ours)


def header_compiles_cleanly(reference: Reference) -> Iterator[str]:
    source = "#include <mpi.h>\nMPI_Comm comm = MPI_COMM_WORLD;\nMPI_Datatype type = MPI_LONG;\n"
    for compiler, language, standard in LANGUAGES:
        flags = [f"-I{reference.our_header.parent}", f"-std={standard}", f"-x{language}"]
        try:
            run(compiler, *STRICT, *flags, "-", source=source)
        except RuntimeError as error:
            yield f"as {standard}: {error}"


def references(prefix: Path) -> Iterator[Reference]:
    multiarch = run("gcc", "-print-multiarch").strip()
    lib = Path("/usr/lib", multiarch)
    vendor_differences = frozenset(VERSIONED | WITHOUT_CONST)
    mpich = (prefix / "include/mpich/mpi.h", prefix / "lib/libfastbox_mpich.so")
    yield Reference(
        "Debian's Open MPI",
        lib / "openmpi/include/mpi.h",
        prefix / "include/openmpi/mpi.h",
        prefix / "lib/libfastbox_openmpi.so",
        (lib / "libmpi.so.40", lib / "libmpi_mpifh.so.40", lib / "libmpi_usempi_ignore_tkr.so.40"),
        (*lib.glob("libmpi_cxx.so.40"), lib / "libmpi_usempif08.so.40"),
        vendor_differences,
        (lib / "libopen-pal.so.40", lib / "libopen-rte.so.40"),
    )
    yield Reference(
        "Debian's MPICH",
        Path("/usr/include", multiarch, "mpich/mpi.h"),
        *mpich,
        (lib / "libmpich.so.12", lib / "libmpichfort.so.12"),
        (lib / "libmpichcxx.so.12", lib / "libmpichfort.so.12"),
        vendor_differences,
    )
    try:
        conda = Path(run(ROOT / "scripts/conda-prefix", "mpich", "mpich=5").strip())
    except RuntimeError as reason:
        print(f"skipped MPICH 5 and the standard ABI\n  {reason}")
        return
    yield Reference(
        "MPICH 5",
        conda / "include/mpi.h",
        *mpich,
        (conda / "lib/libmpi.so.12", conda / "lib/libmpifort.so.12"),
        (conda / "lib/libmpicxx.so.12", conda / "lib/libmpifort.so.12"),
        frozenset(WITHOUT_CONST),
    )
    yield Reference(
        "the standard ABI",
        conda / "include/mpi_abi.h",
        prefix / "include/mpi.h",
        prefix / "lib/libmpi_abi.so.1",
    )


def report(label: str, faults: list[str]) -> None:
    print(f"{'FAIL' if faults else 'passed'} {label}", *faults, sep="\n  ")


def main() -> None:
    checks: list[Callable[[Reference], Iterator[str]]] = [
        constants_and_layouts,
        prototypes,
        exported_names,
        leaves_their_runtime_alone,
        header_compiles_cleanly,
    ]
    prefix = Path(sys.argv[1]).resolve()
    report("standard_functions", list(standard_functions(prefix)))
    for reference in references(prefix):
        for check in checks:
            try:
                faults = list(check(reference))
            except RuntimeError as error:
                faults = [str(error)]
            report(f"{check.__name__}, against {reference.name}", faults)


if __name__ == "__main__":
    main()
