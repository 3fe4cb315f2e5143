# SPDX-License-Identifier: MIT
# libmpi answers to MPICH's name and to Debian's, and a process never holds two copies.

LIBMPI := $(BUILD)/lib/libmpi.so
MPI_CORE_OBJECTS := $(filter-out $(addprefix $(BUILD)/obj/lib/mpi/,abi/% fortran/%), \
	$(call objects_below,lib/mpi)) $(BUILD)/obj/lib/util/parse.o
LIBMPI_OBJECTS := $(call objects,lib/mpi/abi/common lib/mpi/abi/mpich) $(MPI_CORE_OBJECTS) \
	$(BUILD)/obj/lib/mpi/entries.o
MPI_HEADERS := $(addprefix $(BUILD)/include/,mpi.h mpi_constants.h)
MPI_STANDARD_DESCRIPTIONS := lib/mpi/api/mpi.api lib/mpi/api/unsupported.api
MPI_DESCRIPTIONS := $(MPI_STANDARD_DESCRIPTIONS) lib/mpi/abi/mpich/extensions.api

all: $(LIBMPI) $(BUILD)/lib/libmpich.so.12
all: $(MPI_HEADERS) $(addprefix $(BUILD)/bin/,mpicc mpicxx mpic++ mpiCC mpiexec)

# Fast paths reach thread-local words without a call. The model is set for all of them, since on
# POWER a call of __tls_get_addr() that bypasses the PLT crashes.
$(BUILD)/obj/lib/mpi/%.o: ALL_CFLAGS += -fno-plt -ftls-model=initial-exec
# Gathering a request's few words into vectors takes longer than storing them.
$(BUILD)/obj/lib/mpi/%.o: ALL_CFLAGS += -fno-tree-slp-vectorize

$(addprefix $(BUILD)/gen/,mpi.h entries.c libmpi.map): $(MPI_DESCRIPTIONS) $(wildcard lib/mpi/api/*.py)
	$(call say,GEN)
	$(Q)python3 -B lib/mpi/api/generate.py $(GENERATE_FLAGS) $(MPI_DESCRIPTIONS) >$@

$(BUILD)/gen/mpi.h: GENERATE_FLAGS = --header lib/mpi/abi/mpich/mpi.h.in
$(BUILD)/gen/mpi.h: lib/mpi/abi/mpich/mpi.h.in
$(BUILD)/gen/libmpi.map: GENERATE_FLAGS = --symbols lib/mpi/abi/mpich/libmpi.map.in
$(BUILD)/gen/libmpi.map: lib/mpi/abi/mpich/libmpi.map.in

$(BUILD)/obj/lib/mpi/entries.o: $(BUILD)/gen/entries.c | $(BUILD)/gen/mpi.h
	$(compile_c)

link_mpi = $(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -Wl,--version-script,$(filter %.map,$^) \
	-Wl,-z,nodelete -Wl,-z,now -o $@ $(filter %.o,$^) -L$(@D) -lpami -lm -Wl,-rpath,'$$ORIGIN'

$(LIBMPI).12: $(LIBMPI_OBJECTS) $(BUILD)/gen/libmpi.map $(LIBPAMI)
	$(call say,LD)
	$(Q)$(link_mpi)

$(LIBMPI): $(LIBMPI).12
	$(Q)ln -sf $(<F) $@

# An empty library that needs the real one. A symbolic link would not do: only a preloaded library
# with this soname keeps the loader from following a program's RPATH to MPICH.
$(BUILD)/lib/libmpich.so.12: $(LIBMPI).12 lib/mpi/build.mk
	$(call say,LD)
	$(Q)rm -f $@ && $(CC) -shared -nostdlib $(LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,noexecstack \
		-o $@ -Wl,--no-as-needed $< -Wl,-rpath,'$$ORIGIN'

$(BUILD)/include/mpi.h: $(BUILD)/gen/mpi.h
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/include/%.h: lib/mpi/include/%.h
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/bin/mpicc: tools/mpicc
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/bin/mpicxx $(BUILD)/bin/mpic++ $(BUILD)/bin/mpiCC: | $(BUILD)/bin/mpicc
	$(Q)ln -sf mpicc $@

$(BUILD)/bin/mpiexec: | $(BUILD)/bin/mu-run
	$(Q)ln -sf mu-run $@

include lib/mpi/abi/standard/build.mk
