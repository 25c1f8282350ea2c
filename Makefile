# `make install PREFIX=DIR` builds and installs; `make help` lists the other targets.

PREFIX ?= /usr/local
# `quick` rebuilds much faster than `release`.
PROFILE ?= release
ABIS ?= standard openmpi mpich
# A Rust target triple, for a cross build.
TARGET ?=
CARGO ?= cargo
CARGO_FLAGS ?=
CARGO_TARGET_DIR ?= target

built := $(CARGO_TARGET_DIR)/$(if $(TARGET),$(TARGET)/)$(PROFILE:dev=debug)
root = $(DESTDIR)$(PREFIX)
packages := fastbox-launcher $(patsubst %-standard,%-mpi,$(ABIS:%=fastbox-%))
target_cc := $(or $(CC_$(subst -,_,$(TARGET))),$(CC))
commands := mpirun mpicc mpicxx mpic++ mpiCC mpifort mpif77 mpif90

# The names under which programs look for each vendor's libraries.
openmpi_names := libmpi.so libmpi.so.40 libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40
mpich_names := libmpi.so libmpi.so.12 libmpifort.so.12 libmpich.so libmpich.so.12 libmpichfort.so.12

.PHONY: build help install install-launcher install-standard install-openmpi install-mpich

build: ## Build the libraries and the launcher
	$(CARGO) build --profile $(PROFILE) $(TARGET:%=--target %) $(packages:%=-p %) $(CARGO_FLAGS)

help: ## List the targets
	@sed -nE 's/^([a-z-]+):.* ## /\1\t/p' $(MAKEFILE_LIST) | expand -t 20

install: install-launcher $(ABIS:%=install-%) ## Build, and install in PREFIX

install-launcher: build
	install -D "$(built)/mpiexec" "$(root)/bin/mpiexec"
	for name in $(commands); do ln -sf mpiexec "$(root)/bin/$$name"; done
	$(target_cc) -O2 -Wall -Wextra -shared -fPIC -ffreestanding -nostdlib -fno-stack-protector -Wl,-z,defs \
		crates/launcher/src/swap/redirect.c -o "$(built)/redirect.so"
	install -D "$(built)/redirect.so" "$(root)/lib/fastbox/redirect.so"
	$(target_cc) -O2 -Wall -Wextra -shared -fPIC -fno-builtin crates/launcher/src/swap/malloc.c -o "$(built)/malloc.so" -ldl
	install -D "$(built)/malloc.so" "$(root)/lib/fastbox/malloc.so"

install-standard: build
	install -D "$(built)/libmpi_abi.so" "$(root)/lib/libmpi_abi.so.1"
	ln -sf libmpi_abi.so.1 "$(root)/lib/libmpi_abi.so"
	install -D -p -m 644 -t "$(root)/include" include/*.h

install-openmpi install-mpich: install-%: build
	install -D "$(built)/libfastbox_$*.so" "$(root)/lib/libfastbox_$*.so"
	install -d "$(root)/lib/fastbox/$*"
	for name in $($*_names); do ln -sf ../../libfastbox_$*.so "$(root)/lib/fastbox/$*/$$name"; done
	install -D -p -m 644 -t "$(root)/include/$*" include/$*/*.h

include packaging/fortran.mk
include packaging/packaging.mk
include tests/tests.mk
include bench/bench.mk
