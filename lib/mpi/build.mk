# SPDX-License-Identifier: MIT
# libmpi answers to MPICH's name and to Debian's, and a process never holds two copies.

LIBMPI := $(BUILD)/lib/libmpi.so
LIBMPI_OBJECTS := $(call objects_below,lib/mpi)
MPI_HEADERS := $(patsubst lib/mpi/include/%,$(BUILD)/include/%,$(wildcard lib/mpi/include/*.h))

all: $(LIBMPI) $(BUILD)/lib/libmpich.so.12
all: $(MPI_HEADERS) $(addprefix $(BUILD)/bin/,mpicc mpicxx mpiexec)

$(BUILD)/obj/lib/mpi/%.o: ALL_CFLAGS += -fno-plt
# Gathering a request's few words into vectors takes longer than storing them.
$(BUILD)/obj/lib/mpi/%.o: ALL_CFLAGS += -fno-tree-slp-vectorize

$(LIBMPI).12: $(LIBMPI_OBJECTS) lib/mpi/libmpi.map $(LIBPAMI)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -Wl,--version-script,lib/mpi/libmpi.map \
		-Wl,-z,nodelete -Wl,-z,now -o $@ $(LIBMPI_OBJECTS) -L$(@D) -lpami -Wl,-rpath,'$$ORIGIN'

$(LIBMPI): $(LIBMPI).12
	$(Q)ln -sf $(<F) $@

# An empty library that needs the real one. A symbolic link would not do: only a preloaded library
# with this soname keeps the loader from following a program's RPATH to MPICH.
$(BUILD)/lib/libmpich.so.12: $(LIBMPI).12 lib/mpi/build.mk
	$(call say,LD)
	$(Q)rm -f $@ && $(CC) -shared -nostdlib $(LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,noexecstack \
		-o $@ -Wl,--no-as-needed $< -Wl,-rpath,'$$ORIGIN'

$(BUILD)/include/%.h: lib/mpi/include/%.h
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/bin/mpicc: tools/mpicc
	$(call say,COPY)
	$(Q)cp $< $@

$(BUILD)/bin/mpicxx: | $(BUILD)/bin/mpicc
	$(Q)ln -sf mpicc $@

$(BUILD)/bin/mpiexec: | $(BUILD)/bin/mu-run
	$(Q)ln -sf mu-run $@
