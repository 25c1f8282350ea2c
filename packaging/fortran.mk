# Installs mpif.h and the Fortran modules. The libraries hold all of the code, so without a
# Fortran compiler only the compiled modules are left out.

ifeq ($(origin FC),default)
FC := gfortran
endif
has_fortran := $(shell command -v $(firstword $(FC)))
pointer_bytes = $(shell echo __SIZEOF_POINTER__ | $(target_cc) -E -P -)
module_sources := include/fortran/mpi.F90 include/fortran/mpi_f08.F90
# Only the compiler that wrote a module can be trusted to read it.
modules := $(built)/modules-$(notdir $(firstword $(FC)))$(if $(has_fortran),-$(shell $(FC) -dumpversion))

.PHONY: $(ABIS:%=install-fortran-%)
install: $(ABIS:%=install-fortran-%)

$(modules)/%/compiled: include/fortran/%.F90 $(module_sources)
	mkdir -p "$(@D)"
	$(FC) -fsyntax-only -J "$(@D)" $^
	touch "$@"

$(ABIS:%=install-fortran-%): folder = $(call headers,$*)
$(ABIS:%=install-fortran-%): header = include$(subst /standard,,/$*)/mpif.h
$(ABIS:%=install-fortran-%): install-fortran-%: install-% $(if $(has_fortran),$(modules)/%/compiled)
	sed 's/(MPI_ADDRESS_KIND=8)/(MPI_ADDRESS_KIND=$(pointer_bytes))/' $(header) >"$(root)/$(folder)/mpif.h"
	touch -r $(header) "$(root)/$(folder)/mpif.h"
	install -D -p -m 644 -t "$(root)/share/fastbox-mpi/fortran" include/fortran/$*.F90 $(module_sources)
ifneq ($(has_fortran),)
	install -p -m 644 -t "$(root)/$(folder)" $(modules)/$*/*.mod
else
	@echo "No $(FC): installed mpif.h, but not the modules mpi and mpi_f08"
endif
