# SPDX-License-Identifier: MIT
# libpami holds util, job, net, mu and pami, so that all its clients share one unit in a process.

LIBPAMI := $(BUILD)/lib/libpami.so
LIBPAMI_OBJECTS := $(call objects,lib/util lib/job lib/net) $(call objects_below,lib/mu lib/pami)
HEADERS := $(patsubst lib/pami/include/%,$(BUILD)/include/%,$(wildcard lib/pami/include/*.h)) \
	$(patsubst uapi/%,$(BUILD)/include/%,$(wildcard uapi/softmu/*.h))

all: $(LIBPAMI) $(HEADERS)

# The public headers give their own declarations default visibility.
$(BUILD)/obj/lib/%.o: ALL_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition
# A fused multiply-add rounds otherwise, so a product's bits would depend on the CPU and the loop.
$(BUILD)/obj/lib/%.o: ALL_CFLAGS += -ffp-contract=off
# Otherwise a change to one function moves the polling loops of others, and their speed by a tenth.
$(BUILD)/obj/lib/%.o: ALL_CFLAGS += -falign-functions=64
# On x86, gcc would clear or copy a struct of a few lines with "rep", which is slow to start.
# Other compilers and CPUs have neither the habit nor the options.
NO_REP := $(foreach f,memset memcpy,-m$(f)-strategy=vector_loop:512:noalign,libcall:-1:noalign)
NO_REP := $(shell $(CC) -Werror $(NO_REP) -fsyntax-only -x c /dev/null 2>/dev/null && echo $(NO_REP))
$(BUILD)/obj/lib/%.o: ALL_CFLAGS += $(NO_REP)

# nodelete: the engine thread and the exit handler outlive a dlclose().
$(LIBPAMI).1: $(LIBPAMI_OBJECTS) lib/libpami.map
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -Wl,--version-script,lib/libpami.map \
		-Wl,-z,nodelete -Wl,-z,now -o $@ $(LIBPAMI_OBJECTS)

$(LIBPAMI): $(LIBPAMI).1
	$(Q)ln -sf $(<F) $@

$(BUILD)/include/%.h: lib/pami/include/%.h
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/include/softmu/%.h: uapi/softmu/%.h
	$(call say,COPY)
	$(Q)cp $< $@

# These move with the build folder. scripts/install fills the same templates with fixed paths.
PKG_CONFIG_FILES := $(patsubst %,$(BUILD)/lib/pkgconfig/%.pc,pami mpi mpi_abi armci)
vpath %.pc.in lib/pami lib/mpi lib/mpi/fortran lib/armci

all: $(PKG_CONFIG_FILES)

$(PKG_CONFIG_FILES) $(BUILD)/lib/pkgconfig/mpi-fort.pc: $(BUILD)/lib/pkgconfig/%: %.in Makefile
	$(call say,SED)
	$(Q)sed -e 1d -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBDIR@|$${pcfiledir}/..|' \
		-e 's|@INCLUDEDIR@|$${pcfiledir}/../../include|' $< >$@

-include $(wildcard lib/net/*/build.mk)
include lib/job/pmix/build.mk
include lib/gpu/cuda/build.mk
include lib/mpi/build.mk
include lib/mpi/fortran/build.mk
include lib/armci/build.mk

# What needs no other package than libc, and so builds with a bare cross compiler.
.PHONY: libraries
libraries: $(LIBPAMI) $(LIBMPI) $(LIBARMCI) $(HEADERS) $(MPI_HEADERS) $(ARMCI_HEADERS)
