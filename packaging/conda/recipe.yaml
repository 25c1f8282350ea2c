# For rattler-build; `make conda` runs it.
package:
  name: fastbox-mpi
  version: ${{ load_from_file("../../Cargo.toml").workspace.package.version }}

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    env:
      PROFILE: ${{ env.get("PROFILE", default="release") }}
      ABIS: ${{ env.get("ABIS", default="standard openmpi mpich") }}
    # mpi4py has no build for the standard ABI.
    content: make install PREFIX="$PREFIX" DEFAULT_ABI=mpich TARGET="$CARGO_BUILD_TARGET" CARGO_FLAGS=--locked

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("fortran") }}
    - ${{ compiler("rust") }}
    - ${{ stdlib("c") }}
    - make
  # The Fortran compiler only writes the modules.
  ignore_run_exports:
    from_package:
      - ${{ compiler("fortran") }}
  # Other MPIs have the same commands. MPICH's external builds are empty, and let packages built for it use this one.
  run_constraints:
    - mpich * external_*
    - openmpi <0.0a0
    - mvapich <0.0a0
    - impi_rt <0.0a0

tests:
  - script: mpiexec -n 2 true

about:
  summary: An MPI 5.0 library, with its launcher and compiler wrappers
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-MIT
    - LICENSE-APACHE
