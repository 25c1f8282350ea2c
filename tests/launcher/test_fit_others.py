"""The launcher and the wrappers with Debian's Open MPI and MPICH, and with build systems."""

from harness import FOLDER, PREFIX, LauncherTest

ALONE, THREE = "1 of 1 on Fastbox", "3 of 3 on Fastbox"
VENDORS = ("openmpi", "mpich")
THEIR_LAUNCHERS = ("mpiexec.mpich", "mpirun.openmpi --allow-run-as-root --oversubscribe")


class TheirBinaries(LauncherTest):
    def test_an_rpath_behind_a_script_is_overruled(self) -> None:
        for vendor in VENDORS:
            rpath = "-Wl,--disable-new-dtags,-rpath,/usr/lib/$(cc -print-multiarch)"
            self.shell(f"mpicc.{vendor} $SOURCE {rpath} -o fixed")
            for flags in "", f"--abi {vendor}":
                self.prints(f"mpiexec {flags} -n 3 sh -c 'LD_LIBRARY_PATH= ./fixed; true'", THREE)

    def test_mpi_may_come_through_a_library_or_at_run_time(self) -> None:
        load = "import ctypes; ctypes.CDLL('./libactor.so').main(0, None)"
        for vendor in VENDORS:
            self.shell(f"mpicc.{vendor} -shared -fPIC $SOURCE -o libactor.so && cc ./libactor.so -o indirect")
            self.prints("mpiexec -n 3 ./indirect", THREE)
            self.prints(f'mpiexec -n 3 python3 -c "{load}"', THREE)

    def test_sanitized_programs_run(self) -> None:
        for sanitizer in "address", "leak":
            self.shell(f"mpicc.mpich -fsanitize={sanitizer} $SOURCE -o checked")
            self.prints("mpiexec -n 3 ./checked", THREE)

    def test_a_wrong_abi_is_refused(self) -> None:
        self.fails("mpicc.mpich $SOURCE -o theirs && mpiexec --abi openmpi ./theirs", 126, "use --abi mpich")
        both = "mpicc.mpich $SOURCE -Wl,--no-as-needed -l:libmpi.so.40 -o both"
        self.fails(f"{both} && mpiexec ./both", 126, "two MPI ABIs")

    def test_a_static_mpi_is_refused(self) -> None:
        source = "int MPI_Init(void) { return 0; } int main(void) { return MPI_Init(); }"
        self.fails(f"echo '{source}' | cc -xc - -o static && mpiexec -n 2 ./static", 126, "statically")

    def test_another_mpi_that_slips_through_is_stopped(self) -> None:
        line = "mpicc.mpich $SOURCE -o theirs && mpiexec -n 2 env -u LD_AUDIT ./theirs"
        self.fails(line, 1, "started another MPI")


class TheirLaunchers(LauncherTest):
    def test_jobs_start_and_abort(self) -> None:
        for launcher in THEIR_LAUNCHERS:
            self.prints(f"{launcher} -n 2 ./actor appnum : -n 1 ./actor appnum", "0 0", "1 0", "2 1")
            self.shell(f"{launcher} -n 3 ./actor abort", 7)

    def test_a_ranks_child_is_a_job_of_its_own(self) -> None:
        for launcher in THEIR_LAUNCHERS:
            self.prints(f"{launcher} -n 2 ./actor run ./actor", ALONE)

    def test_a_rank_may_end_in_any_way_after_its_last_session(self) -> None:
        for launcher in THEIR_LAUNCHERS:
            for ending in "exit", "exec":
                self.prints(f"{launcher} -n 2 ./actor session-{ending}", "results")

    def test_a_crash_in_a_later_session_ends_the_job(self) -> None:
        for launcher in THEIR_LAUNCHERS:
            self.shell(f"! {launcher} -n 2 ./actor session-crash")

    def test_launchers_nest_either_way(self) -> None:
        for launcher in THEIR_LAUNCHERS:
            self.prints(f"{launcher} -n 1 mpiexec -n 3 ./actor", THREE)
            self.prints(f"mpiexec {launcher} -n 3 ./actor", THREE)

    def test_a_job_for_other_hosts_is_handed_over(self) -> None:
        # The stand-in for ssh runs everything here, in a network namespace that has only loopback.
        self.shell("""printf '#!/bin/sh\\nshift\\nexec sh -c "$*"\\n' >agent && chmod +x agent""")
        isolated = """unshare -rn sh -c 'ip link set lo up && exec "$@"' -"""
        far = f"{isolated} mpiexec -launcher rsh -launcher-exec ./agent -iface lo -H 203.0.113.1:3"
        self.prints(f"mpicc.openmpi $SOURCE -o theirs && {far} ./theirs", THREE)
        self.prints(f"{far} -x A=1 -l -n 1 printenv A", "[0] 1")


class BuildSystems(LauncherTest):
    def write_project(self, name: str, file: str, text: str) -> None:
        (FOLDER / name).mkdir()
        (FOLDER / name / file).write_text(text)
        self.shell(f"cp $SOURCE {name}")

    def test_cmake_finds_every_language(self) -> None:
        text = """
            cmake_minimum_required(VERSION 3.18)
            project(found C CXX Fortran)
            find_package(MPI 5.0 REQUIRED)
            message(STATUS "has ${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE}")
            message(STATUS "and ${MPI_Fortran_HAVE_F08_MODULE}")
            message(STATUS "runs ${MPIEXEC_EXECUTABLE}")
            add_executable(actor actor.c)
            target_link_libraries(actor MPI::MPI_C)
        """
        self.write_project("cmake", "CMakeLists.txt", text)
        log = self.shell("cmake -S cmake -B cmake/out && cmake --build cmake/out").stdout
        self.assertIn(f"has TRUE TRUE\n-- and TRUE\n-- runs {PREFIX}/bin/mpiexec", log)
        self.prints("cmake/out/actor", ALONE)

    def test_meson_finds_the_wrapper(self) -> None:
        text = """
            project('found', 'c', 'cpp', 'fortran')
            foreach language : ['cpp', 'fortran']
                dependency('mpi', language: language, method: 'config-tool')
            endforeach
            mpi = dependency('mpi', language: 'c', method: 'config-tool')
            executable('actor', 'actor.c', dependencies: mpi)
        """
        self.write_project("meson", "meson.build", text)
        log = self.shell("meson setup meson/out meson && meson compile -C meson/out").stdout
        self.assertEqual(log.count(f"found: YES ({PREFIX}/bin/"), 3, log)
        self.prints("meson/out/actor", ALONE)

    def test_autoconf_finds_the_wrapper(self) -> None:
        text = "AC_INIT([found], [1])\nAC_PROG_CC\nAX_MPI([$MPICC actor.c -o actor], [exit 1])\n"
        self.write_project("autoconf", "configure.ac", text)
        self.shell("cd autoconf && aclocal && autoconf && ./configure")
        self.prints("autoconf/actor", ALONE)


class Spawning(LauncherTest):
    def test_their_binaries_spawn_each_other_under_their_launchers(self) -> None:
        for vendor in VENDORS:
            self.shell(f"mpicc.{vendor} ${{SOURCE%/*}}/family.c -o family-{vendor}")
        self.shell("mpicc ${SOURCE%/*}/family.c -o family")
        for launcher in THEIR_LAUNCHERS:
            for vendor in VENDORS:
                line = f"{launcher} -n 2 ./family spawn barrier,disconnect barrier,child,disconnect ./family-{vendor}"
                self.prints(line, "child", "child")
            self.assertNotIn("alive", self.shell(f"! {launcher} -n 2 ./family spawn receive,alive abort").stdout)
        self.prints("mpiexec ./family-mpich spawn barrier barrier,child ./family-openmpi", "child", "child")
