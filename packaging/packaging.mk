# What an install holds beside programs, libraries and headers; uninstalling; and the packages.

version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
man = $(root)/share/man/man1
completions = $(root)/share/bash-completion/completions
documents = $(root)/share/doc/fastbox-mpi
wrappers := $(filter-out mpirun,$(commands))
header_folders := include/standard include/openmpi include/mpich
module_files := mpi.mod mpi_f08.mod mpi_f08_types.mod fastbox_*.mod

.PHONY: install-extras $(ABIS:%=install-pkgconfig-%) uninstall dist wheel conda

install: install-extras $(ABIS:%=install-pkgconfig-%)

# The installed pages lie in one folder, so their links lose a level.
install-extras:
	install -d "$(man)" "$(completions)"
	packaging/manual-page mpiexec 'start an MPI job' docs/manual/launcher.md \
		'^(Description|Flags|Variables|Output|How|Other)' >"$(man)/mpiexec.1"
	packaging/manual-page mpicc 'compile and link an MPI program' docs/manual/launcher.md '^Wrappers' >"$(man)/mpicc.1"
	ln -sf mpiexec.1 "$(man)/mpirun.1"
	for name in $(filter-out mpicc,$(wrappers)); do ln -sf mpicc.1 "$(man)/$$name.1"; done
	install -m 644 packaging/completion.bash "$(completions)/mpiexec"
	ln -sf mpiexec "$(completions)/mpirun"
	install -D -p -m 644 -t "$(documents)" README.md LICENSE-*
	install -D -p -m 644 -t "$(documents)/docs" $(wildcard docs/*/*.*)
	sed -i -E 's,(\]\((docs/)?)(\.\./)?(manual|internals)/,\1,g' "$(documents)/README.md" "$(documents)"/docs/*.md

$(ABIS:%=install-pkgconfig-%): install-pkgconfig-%:
	install -d "$(root)/lib/pkgconfig"
	sed -e 's/@ABI@/$*/; s/@VERSION@/$(version)/; s|@INCLUDE@|$(call headers,$*)|' \
		-e 's/@LIBRARY@/$(subst fastbox_standard,mpi_abi,fastbox_$*)/' packaging/fastbox-mpi.pc.in \
		>"$(root)/lib/pkgconfig/fastbox-mpi$(subst -standard,,-$*).pc"

# Folders that other software may share are emptied of our files only.
uninstall: ## Remove the install in PREFIX
	@test -e "$(root)/lib/fastbox/redirect.so" || { echo "No Fastbox MPI in $(root)" >&2; exit 1; }
	cd "$(root)" && if grep -qs mpich lib/fastbox/default-abi; then rm -f lib/libmpi.so lib/libmpi.so.12; fi
	cd "$(root)" && rm -rf lib/fastbox share/fastbox-mpi share/doc/fastbox-mpi && rm -f \
		$(foreach name,mpiexec $(commands),bin/$(name) share/man/man1/$(name).1) \
		lib/libmpi_abi.so lib/libmpi_abi.so.1 lib/libmpi_abi.a lib/libfastbox_*.so lib/pkgconfig/fastbox-mpi*.pc \
		$(foreach folder,include $(header_folders),$(addprefix $(folder)/,$(notdir $(wildcard include/*.h)) $(module_files))) \
		share/bash-completion/completions/mpiexec share/bash-completion/completions/mpirun
	cd "$(root)" && { rmdir $(header_folders) 2>/dev/null || true; }

dist: top = fastbox-mpi-$(version)-$(shell uname -m)
dist: has_wheel = $(and $(if $(TARGET),,native),$(filter mpich,$(ABIS)),$(shell command -v python3))
dist: ## Make a .tar.gz, a .deb and a Python wheel in dist/
	rm -rf build/dist
	$(MAKE) install DESTDIR="$(CURDIR)/build/dist" PREFIX=/$(top) STATIC=$(if $(TARGET),no,yes)
	mkdir -p dist
	tar -C build/dist --owner=0 --group=0 -czf dist/$(top).tar.gz $(top)
	packaging/make-deb build/dist/$(top) $(version) dist
	$(if $(has_wheel),$(MAKE) wheel,@echo "A wheel needs python3, a native build and mpich among ABIS, so none was made." >&2)

wheel: ## Make only the wheel
	rm -f dist/fastbox_mpi-*.whl
	+python3 packaging/wheel_backend.py dist

conda: ## Make a conda package in dist/conda, with conda-forge's compilers
	rm -f dist/conda/linux-*/fastbox-mpi-*.conda
	PROFILE=$(PROFILE) ABIS="$(ABIS)" packaging/conda/build dist/conda
