# SPDX-License-Identifier: MIT
# libmpi_abi: the core's objects under the standard ABI, with abi/common/ compiled a second time.

LIBMPI_ABI := $(BUILD)/lib/libmpi_abi.so
MPI_ABI_HEADER := $(BUILD)/include/mpi_abi/mpi.h
STANDARD_GEN := $(BUILD)/gen/standard
STANDARD_OBJ := $(BUILD)/obj/lib/mpi/abi/standard
STANDARD_OBJECTS := $(call objects,lib/mpi/abi/standard) $(STANDARD_OBJ)/entries.o \
	$(patsubst lib/mpi/abi/%.c,$(STANDARD_OBJ)/%.o,$(wildcard lib/mpi/abi/common/*.c))
STANDARD_DESCRIPTIONS := $(MPI_STANDARD_DESCRIPTIONS) lib/mpi/abi/standard/conversions.api
STANDARD_TEMPLATE := lib/mpi/abi/standard/mpi.h.in
STANDARD_PRODUCTS := $(LIBMPI_ABI) $(MPI_ABI_HEADER) $(addprefix $(BUILD)/bin/,mpicc_abi mpicxx_abi)

# A sanitized build leaves them out, to save the tests' time, unless it is to be installed.
all: $(if $(SANITIZE),$(if $(filter install,$(MAKECMDGOALS)),$(STANDARD_PRODUCTS)),$(STANDARD_PRODUCTS))

$(MPI_ABI_HEADER) $(addprefix $(STANDARD_GEN)/,mpi.h entries.c libmpi_abi.map): \
		$(STANDARD_DESCRIPTIONS) $(wildcard lib/mpi/api/*.py)
	$(call say,GEN)
	$(Q)python3 -B lib/mpi/api/generate.py --abi standard $(GENERATE_FLAGS) \
		$(STANDARD_DESCRIPTIONS) >$@

$(MPI_ABI_HEADER): GENERATE_FLAGS = --header $(STANDARD_TEMPLATE)
$(MPI_ABI_HEADER): $(STANDARD_TEMPLATE)
$(STANDARD_GEN)/mpi.h: GENERATE_FLAGS = --header $(STANDARD_TEMPLATE) --beside $(filter %.h,$^)
$(STANDARD_GEN)/mpi.h: $(STANDARD_TEMPLATE) lib/mpi/include/mpi_constants.h
$(STANDARD_GEN)/libmpi_abi.map: GENERATE_FLAGS = --symbols $(filter %.in,$^)
$(STANDARD_GEN)/libmpi_abi.map: lib/mpi/abi/standard/libmpi_abi.map.in

STANDARD_TIDY := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(wildcard lib/mpi/abi/standard/*.c))
$(STANDARD_OBJECTS) $(STANDARD_TIDY): MPI_H_FOLDER = $(STANDARD_GEN)
$(STANDARD_OBJECTS) $(STANDARD_TIDY): | $(STANDARD_GEN)/mpi.h

$(STANDARD_OBJ)/entries.o: $(STANDARD_GEN)/entries.c
	$(compile_c)

$(STANDARD_OBJ)/common/%.o: lib/mpi/abi/common/%.c
	$(compile_c)

$(LIBMPI_ABI).1: $(STANDARD_OBJECTS) $(MPI_CORE_OBJECTS) $(STANDARD_GEN)/libmpi_abi.map $(LIBPAMI)
	$(call say,LD)
	$(Q)$(link_mpi)

$(LIBMPI_ABI): $(LIBMPI_ABI).1
	$(Q)ln -sf $(<F) $@

$(addprefix $(BUILD)/bin/,mpicc_abi mpicxx_abi): | $(BUILD)/bin/mpicc
	$(Q)ln -sf mpicc $@
