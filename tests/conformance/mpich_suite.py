"""MPICH's test suite, from Debian's source package.

Its `configure` takes minutes, so this reads the test lists and the Automake files directly, and makes the
choices that `configure --enable-strictmpi` makes on Linux. No test's source is changed.
"""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p, sizeof
from dataclasses import dataclass
from pathlib import Path

from jobs import NO_END, Ledger, Options, attempt, require

DIRECTORIES = """
    attr comm datatype errhan errors group info init io mpi_t part pt2pt topo coll rma spawn threads f77 f90 f08
    errors/f77 errors/f90 errors/f08
"""
# The suffix of the sources in each Fortran directory.
FORTRAN = {"f77": "f", "f90": "f90", "f08": "f90"}
# The `@NAME@` markers in test lists that are on; a line with any other is off.
MARKERS = {"comm_overlap": "", "largetest": "", "iodir": "io", "rmadir": "rma", "partdir": "part"}
MARKERS |= {"spawndir": "spawn", "namepub_tests": "", "F77SPAWNARGTEST": "", "F03SPAWNARGTEST": ""}
MARKERS |= {"ALLOCMEMF": "allocmemf 1", "ALLOCMEMFC": "allocmemf90 1"}
FEATURES = """
    USE_STRICT_MPI STDC_HEADERS MPIO_USES_MPI_REQUEST USE_LONG_DOUBLE_COMPLEX HAVE_DOUBLE__COMPLEX
    HAVE_FLOAT__COMPLEX HAVE_LONG_DOUBLE__COMPLEX HAVE_FORTRAN_BINDING HAVE_GETRUSAGE HAVE_LONG_DOUBLE
    HAVE_LONG_LONG HAVE_MPI_INTEGER16 HAVE_MPI_IO HAVE_MPI_WIN_CREATE HAVE_PTHREAD_H HAVE_STDARG_H
    HAVE_STDINT_H HAVE_STDLIB_H HAVE_STRDUP HAVE_STRINGS_H HAVE_STRING_H HAVE_SYS_RESOURCE_H HAVE_SYS_TIME_H
    HAVE_SYS_TYPES_H HAVE_UNISTD_H HAVE_USLEEP HAVE__BOOL HAVE_LIMITS_H HAVE_PTHREAD_BARRIER_INIT
    F77_NAME_LOWER_USCORE
"""
# The basic types from which the DTPools tests build random datatypes: the suite's default.
POOL_TYPES = ["MPI_INT", "MPI_INT:4+MPI_DOUBLE:8"]


@dataclass
class Entry:
    """A line of a test list: the program, the rank count, and words of the form `key=value`."""

    directory: str
    words: list[str]

    @property
    def name(self) -> str:
        settings = [word[4:] for word in self.words if word.startswith(("arg=", "env="))]
        return ",".join([f"mpich/{self.directory}/{self.words[0]}", self.words[1], *settings])

    def values(self, key: str) -> list[str]:
        return [word.removeprefix(f"{key}=") for word in self.words if word.startswith(f"{key}=")]

    def accepts(self, status: int, output: str) -> bool:
        if {"TestStatus", "TestErrFatal"} & set(self.values("resultTest")):
            return status != 0 and not output.endswith(NO_END)
        return status == 0 and output.strip().lower() == "no errors"


def read_list(root: Path, directory: str) -> Iterator[Entry]:
    template = root / directory / "testlist.in"
    text = (template if template.exists() else template.with_suffix("")).read_text()
    for line in re.sub(r"@(\w+)@", lambda marker: MARKERS.get(marker[1], "#"), text).splitlines():
        words = line.partition("#")[0].split()
        if words and (root / directory / words[0]).is_dir():
            yield from read_list(root, f"{directory}/{words[0]}")
        elif words and "strict=false" not in line.lower():
            yield Entry(directory, words if words[1:] else [*words, "2"])


def pool_entries(root: Path, all_variants: bool) -> Iterator[Entry]:
    """Each DTPools program at every type and count, or else once, at its first count."""
    seen = set()
    rows = re.findall(r"^\w.*", (root / "maint/dtp-test-config.txt").read_text(), re.MULTILINE)
    for seed, row in enumerate(rows, 1):
        path, _, counts, limits, ranks, datatypes, *_ = row.split(":")
        directory, _, program = path.rpartition("/")
        for basic, count in ((basic, int(count)) for basic in POOL_TYPES for count in counts.split()):
            if all_variants or path not in seen:
                seen.add(path)
                two_sided = directory in ("pt2pt", "part")
                sizes = [f"sendcnt={count}", f"recvcnt={2 * count}"] if two_sided else [f"count={count}"]
                arguments = [f"type={basic}", *sizes, f"seed={seed}", f"testsize={datatypes}"]
                yield Entry(directory, [program, ranks, *(f"arg=-{a}" for a in arguments), *limits.split()])


class Suite:
    def __init__(self, options: Options, ledger: Ledger) -> None:
        self.options, self.ledger = options, ledger
        self.home = options.build / "mpich"
        self.root = self.home / "test/mpi"
        self.programs = self.home / "programs"
        includes = [self.root / "include", self.root / "dtpools/include"]
        self.compiler: list[str | Path] = [options.tool("mpicc"), "-O0", "-w", "-pipe", "-pthread"]
        self.compiler += [f"-I{folder}" for folder in includes]
        self.fortran_compiler = [options.tool("mpifort"), *self.compiler[1:], "-fcray-pointer"]

    def prepare(self) -> None:
        if not self.root.exists():
            require(self.options.build, Path(__file__).with_name("get-mpich-tests"), self.home)
        if (self.programs / "libsupport.a").exists():
            return
        self.programs.mkdir(exist_ok=True)
        values = dict.fromkeys(FEATURES.split(), "1")
        values |= {"THREAD_PACKAGE_NAME": "THREAD_PACKAGE_POSIX", "SIZEOF_VOID_P": str(sizeof(c_void_p))}
        for header in ("include/mpitestconf.h", "dtpools/dtpoolsconf.h"):
            (self.root / header).write_text("".join(f"#define {k} {v}\n" for k, v in values.items()))
        sources = [self.root / f"util/{name}.c" for name in ("mtest", "mtest_common", "dtypes")]
        sources += self.root.glob("dtpools/src/*.c")
        require(self.programs, *self.compiler, "-c", *sources)
        for kind in ("single", "thread"):
            require(self.programs, *self.compiler, "-c", self.root / f"util/mtest_{kind}.c")
        self.prepare_fortran()
        require(self.programs, "ar", "rc", "libsupport.a", *(f"{source.stem}.o" for source in sources))

    def prepare_fortran(self) -> None:
        for template in self.root.glob("**/f77/*/*.h.in"):
            text = re.sub(r"@F77_MPI_(\w+)@", r"integer(MPI_\1_KIND)", template.read_text())
            template.with_suffix("").write_text(text)
        for helper in ("f90/ext/c2f902c.c", "f77/ext/ctypesfromc.c"):
            shutil.copy(self.root / helper, self.root / "f08/ext")
        # The suite generates most of its Fortran I/O tests.
        harness = ["ioharness.defn", "ioharness.tlt"]
        require(self.root / "f90/io", "make", "-f", "Makefile.ap", "srcdir=.", *harness)
        generator = self.root / "maint/testmerge"
        generator.write_text(generator.with_suffix(".in").read_text().removeprefix("#! @PERL@"))
        for language, suffix in FORTRAN.items():
            require(self.root / language / "io", "perl", generator, "-defn=../../maint/common.defn", *harness)
            helpers = self.root / f"util/mtest_{language}.{suffix}"
            require(self.programs, *self.fortran_compiler, "-c", helpers)

    def entries(self) -> list[Entry]:
        directories = DIRECTORIES.split()
        listed = [entry for directory in directories for entry in read_list(self.root, directory)]
        listed += [
            e for e in pool_entries(self.root, self.options.all_variants) if e.directory in directories
        ]
        return list({entry.name: entry for entry in listed if self.options.selects(entry.name)}.values())

    def compile(self, directory: str, program: str, executable: Path) -> tuple[int, str]:
        automake = (self.root / directory / "Makefile.am").read_text().replace("\\\n", " ")

        def variable(suffix: str) -> list[str]:
            match = re.search(rf"^(?:nodist_)?{program}_{suffix}\s*=(.*)", automake, re.MULTILINE)
            return [word for word in match[1].split() if not word.startswith("$")] if match else []

        language = next((part for part in directory.split("/") if part in FORTRAN), None)
        own_source = f"{program}.{FORTRAN[language] if language else 'c'}"
        sources = [name for name in variable("SOURCES") if not name.endswith(".h")] or [own_source]
        threaded = "Makefile_threads" in automake
        flags = variable("CPPFLAGS") + ["-DMTEST_USE_THREAD"] * threaded
        support = [self.programs / ("mtest_thread.o" if threaded else "mtest_single.o")]
        libraries = [f"-L{self.programs}", "-lsupport", "-lm"]
        compiler = self.fortran_compiler if language else self.compiler
        # Programs that are compiled at once define modules of the same name.
        with tempfile.TemporaryDirectory(dir=self.home) as modules:
            if language:
                flags += ["-I../attr", f"-J{modules}"]
                support.append(self.programs / f"mtest_{language}.o")
            command = [*compiler, *flags, *sources, *support, *libraries, "-o", executable]
            return attempt(600, self.root / directory, *command)

    def run_program(self, entries: list[Entry]) -> None:
        directory, program = entries[0].directory, entries[0].words[0]
        executable = self.programs / directory / program
        executable.parent.mkdir(parents=True, exist_ok=True)
        status, output = (0, "") if executable.exists() else self.compile(directory, program, executable)
        for entry in entries:
            if status != 0:
                self.ledger.record(entry.name, "failed", output)
            elif any(float(gibibytes) > self.options.memory for gibibytes in entry.values("mem")):
                self.ledger.record(entry.name, "skipped", "needs more memory")
            else:
                self.run_entry(entry, executable)

    def run_entry(self, entry: Entry, executable: Path) -> None:
        # These expect errors that we look for only when asked.
        settings = entry.values("env") + ["FASTBOX_CHECK=1"] * (entry.directory == "errors/coll")
        if entry.values("resultTest"):
            # One of the tests that must end badly relies on the launcher's own time limit.
            settings += [f"MPIEXEC_TIMEOUT={seconds}" for seconds in entry.values("timeLimit")]
        # A test that finds no room in the universe does nothing.
        settings += ["FASTBOX_UNIVERSE_SIZE=16"] * entry.directory.endswith("spawn")
        launch = ["env", *settings, str(self.options.tool("mpiexec")), "-n", entry.words[1]]
        with tempfile.TemporaryDirectory(dir=self.home) as scratch:
            if entry.directory.endswith("spawn"):
                # These spawn themselves from the working directory.
                shutil.copy(executable, scratch)
            command = [*launch, str(executable), *entry.values("arg")]
            status, output = attempt(self.options.time_limit, Path(scratch), *command)
        if entry.accepts(status, output):
            self.ledger.record(entry.name, "passed")
        else:
            self.ledger.record(entry.name, "failed", f"{output[:4000]}\nexit status {status}")


def run(options: Options, ledger: Ledger) -> list[str]:
    """Runs the selected tests that have not passed yet, and returns the names of all selected tests."""
    if not options.may_select_below("mpich/"):
        return []
    suite = Suite(options, ledger)
    suite.prepare()
    entries = suite.entries()
    by_program = defaultdict(list)
    for entry in entries:
        if not ledger.is_settled(entry.name):
            by_program[entry.directory, entry.words[0]].append(entry)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(suite.run_program, by_program.values()))
    return [entry.name for entry in entries]
