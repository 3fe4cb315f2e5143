# SPDX-License-Identifier: MIT
# `make check-cross` builds the libraries for other machines, and tests them under qemu-user.

CROSS_MACHINES := aarch64 powerpc64le
CROSS_CHECKS := $(CROSS_MACHINES:%=check-cross-%)
CROSS_TESTS ?= $(addprefix mu/,datatype death wrap) \
	$(addprefix pami/,p2p/receive p2p/send rma/fence rma/rma rma/rmw type/typed \
		coll/collectives coll/reductions progress/wait ext/l2_atomics) \
	$(addprefix mpi/,p2p/messages coll/collectives type/datatype_cases type/datatypes \
		type/operations rma/one_sided rma/windows) \
	armci/transfers

.PHONY: check-cross $(CROSS_CHECKS)
check-cross:
	$(Q)scripts/need-packages cross
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=recurse $(CROSS_CHECKS)

$(CROSS_CHECKS): CROSS_BUILD = $(BUILD)/cross/$*
$(CROSS_CHECKS): EMULATOR = qemu-$(subst powerpc,ppc,$*)
# With 64 KiB pages, the SVE of qemu-user 7.2's default arm64 faults on thread-local memory.
check-cross-aarch64: export QEMU_CPU := neoverse-n1

# The launcher is this machine's, and starts each task through the emulator.
$(CROSS_CHECKS): check-cross-%: $(BUILD)/bin/mu-run | $(KERNEL_TOOLS)
	$(Q)mkdir -p $(CROSS_BUILD)/bin && ln -sfr $< $(CROSS_BUILD)/bin
	$(Q)$(MAKE) --no-print-directory --silent --assume-old=$(CROSS_BUILD)/bin/mu-run \
		BUILD=$(CROSS_BUILD) CC=$*-linux-gnu-gcc AR=$*-linux-gnu-ar CFLAGS=-O2 WERROR=1 \
		libraries $(CROSS_TESTS:%=$(CROSS_BUILD)/selftests/%)
	$(Q)BUILD=$(CROSS_BUILD) QEMU_LD_PREFIX=/usr/$*-linux-gnu QEMU_PAGESIZE=65536 selftests/run \
		--emulator=$(EMULATOR) --strict $(if $(V),--verbose) \
		"^($$(echo $(CROSS_TESTS) | tr ' ' '|'))$$"
