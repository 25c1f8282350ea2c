# `make install PREFIX=DIR` builds and installs; `make help` lists the other targets.

PREFIX ?= /usr/local
# `quick` rebuilds much faster than `release`.
PROFILE ?= release
ABIS ?= standard openmpi mpich
# The ABI of the wrappers, and of the headers in include/ itself: standard, or mpich.
DEFAULT_ABI ?= standard
# A Rust target triple, for a cross build.
TARGET ?= $(CARGO_BUILD_TARGET)
CARGO ?= cargo
CARGO_FLAGS ?=
CARGO_TARGET_DIR ?= target
# Whether to install lib/libmpi_abi.a: yes or no.
STATIC ?= $(if $(TARGET)$(filter-out release,$(PROFILE)),no,yes)

built := $(CARGO_TARGET_DIR)/$(if $(TARGET),$(TARGET)/)$(PROFILE:dev=debug)
root = $(DESTDIR)$(PREFIX)
packages := fastbox-launcher $(patsubst %-standard,%-mpi,$(ABIS:%=fastbox-%))
target_cc := $(or $(CC_$(subst -,_,$(TARGET))),$(CC))
commands := mpirun mpicc mpicxx mpic++ mpiCC mpifort mpif77 mpif90
# The folder in which an ABI's headers are installed.
headers = include$(if $(filter-out $(DEFAULT_ABI),$1),/$1)

ifeq ($(filter standard $(filter mpich,$(ABIS)),$(DEFAULT_ABI)),)
$(error DEFAULT_ABI is "$(DEFAULT_ABI)", but must be standard, or mpich if that is among ABIS)
endif

# The names under which programs look for each vendor's libraries.
openmpi_names := libmpi.so libmpi.so.40 libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40
mpich_names := libmpi.so libmpi.so.12 libmpifort.so.12 libmpich.so libmpich.so.12 libmpichfort.so.12

.PHONY: build help install install-launcher install-standard install-openmpi install-mpich install-static install-libmpi

build: ## Build the libraries and the launcher
	$(CARGO) build --profile $(PROFILE) $(TARGET:%=--target %) $(packages:%=-p %) $(CARGO_FLAGS)

help: ## List the targets
	@sed -nE 's/^([a-z-]+):.* ## /\1\t/p' $(MAKEFILE_LIST) | expand -t 20

install: install-launcher $(ABIS:%=install-%) ## Build, and install in PREFIX
install: $(if $(and $(filter yes,$(STATIC)),$(filter standard,$(ABIS))),install-static)
install: $(if $(filter mpich,$(DEFAULT_ABI)),install-libmpi)

install-launcher: build
	install -D "$(built)/mpiexec" "$(root)/bin/mpiexec"
	for name in $(commands); do ln -sf mpiexec "$(root)/bin/$$name"; done
	$(target_cc) -O2 -Wall -Wextra -shared -fPIC -ffreestanding -nostdlib -fno-stack-protector -Wl,-z,defs \
		$(if $(filter mpich,$(DEFAULT_ABI)),-DUSUAL=MPICH) crates/launcher/src/swap/redirect.c -o "$(built)/redirect.so"
	install -D "$(built)/redirect.so" "$(root)/lib/fastbox/redirect.so"
	for name in malloc blocks; do \
		$(target_cc) -O2 -Wall -Wextra -shared -fPIC -fno-builtin -pthread crates/launcher/src/swap/$$name.c \
			-o "$(built)/$$name.so" -ldl && install -D "$(built)/$$name.so" "$(root)/lib/fastbox/$$name.so" || exit; \
	done
	$(target_cc) -O2 -Wall -Wextra -shared -fPIC -Wl,-soname,libmpi_valgrind.so crates/launcher/src/swap/valgrind.c \
		-o "$(built)/libmpi_valgrind.so" -ldl
	install -D "$(built)/libmpi_valgrind.so" "$(root)/lib/fastbox/libmpi_valgrind.so"
	echo $(DEFAULT_ABI) >"$(root)/lib/fastbox/default-abi"

install-standard: build
	install -D "$(built)/libmpi_abi.so" "$(root)/lib/libmpi_abi.so.1"
	ln -sf libmpi_abi.so.1 "$(root)/lib/libmpi_abi.so"
	install -D -p -m 644 -t "$(root)/$(call headers,standard)" include/*.h

install-openmpi install-mpich: install-%: build
	install -D "$(built)/libfastbox_$*.so" "$(root)/lib/libfastbox_$*.so"
	install -d "$(root)/lib/fastbox/$*"
	for name in $($*_names); do ln -sf ../../libfastbox_$*.so "$(root)/lib/fastbox/$*/$$name"; done
	install -D -p -m 644 -t "$(root)/$(call headers,$*)" include/$*/*.h include/mpi-ext.h

install-static: install-standard
	CC="$(target_cc)" packaging/make-static "$(built)" "$(root)/lib/libmpi_abi.a"

# MPICH's names in lib/ itself, where mpi4py looks. Once libmpi.so.12 is loaded, Debian's name for it is taken too, so
# that a library such as its parallel HDF5 does not bring in a second MPI.
install-libmpi: install-mpich
	cd "$(root)/lib" && rm -f libmpi.so libmpi.so.12 fastbox/libmpich.so.12
	CC="$(target_cc)" packaging/make-stub "$(root)/lib/fastbox/libmpich.so.12" ../libfastbox_mpich.so
	CC="$(target_cc)" packaging/make-stub "$(root)/lib/libmpi.so.12" libfastbox_mpich.so fastbox/libmpich.so.12
	echo 'INPUT(libfastbox_mpich.so)' >"$(root)/lib/libmpi.so"

include packaging/fortran.mk
include packaging/packaging.mk
include tests/tests.mk
include bench/bench.mk
