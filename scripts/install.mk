# SPDX-License-Identifier: MIT
# Installing, packaging, and the recorded ABI. Documentation/install.md is the manual.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

installer = $(foreach name,BUILD VERSION DESTDIR BINDIR LIBDIR INCLUDEDIR DATADIR MANDIR, \
	$(name)='$($(name))') scripts/install

# What is missing is named before anything compiles. The compiler is asked, and not the package
# manager, since the headers may come from anywhere.
ifneq ($(filter all install,$(or $(MAKECMDGOALS),all)),)
ifeq ($(shell { flags=$$(pkg-config --cflags libnl-genl-3.0) && $(CC) $(CPPFLAGS) $$flags \
	-include hwloc.h -include netlink/genl/genl.h -E -x c /dev/null; } >/dev/null 2>&1 && echo ok),)
$(shell scripts/need-packages --only-name build)
$(error SoftMU needs a C compiler, pkg-config, and the headers of libc, hwloc and libnl-genl-3)
endif
endif

# plugin_notice NAME PURPOSE PACKAGE
plugin_notice = [ -e $(BUILD)/lib/softmu/$(1).so ] || \
	echo "The $(1) plug-in, for $(2), is left out: it needs what Debian calls $(3)." >&2

all:
	@$(call plugin_notice,verbs,jobs across InfiniBand or RoCE,libibverbs-dev)
	@$(call plugin_notice,ofi,jobs across other networks and for --fake-nodes,libfabric-dev)
	@$(call plugin_notice,pmix,srun --mpi=pmix and Open MPI's mpirun,libpmix-dev)
	@$(if $(HAVE_FORTRAN),:,echo "The Fortran bindings are left out: they need gfortran 12 or later." >&2)

.PHONY: install uninstall deb check-deb
install: all
	$(Q)$(installer) put

uninstall:
	$(Q)$(installer) remove

deb:
	$(Q)scripts/need-packages deb
	$(Q)scripts/build-deb $(VERSION) $(BUILD)/deb

check-deb: deb
	$(Q)scripts/need-packages check-deb
	$(Q)SELFTEST_SECONDS=$${SELFTEST_SECONDS:-3600} $(call run_selftests,--deb)

.PHONY: check-abi abi-record
check-abi abi-record:
	$(Q)scripts/need-packages abi
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)scripts/abi $(if $(filter check-abi,$@),check,record) $(BUILD) abi
