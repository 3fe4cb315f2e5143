# SPDX-License-Identifier: MIT
# The Fortran bindings. Their library has a name of its own, so that MPICH's can be loaded too.

ifeq ($(origin FC),default)
FC := gfortran
endif
FFLAGS ?= -O2 -g

# Before version 12, gfortran cannot describe every section and string to C. In a cross build, the
# default one is for the wrong machine.
HAVE_FORTRAN := $(shell $(FC) --version 2>/dev/null | grep -q '^GNU Fortran' && \
	[ "$$($(FC) -dumpversion | cut -d. -f1)" -ge 12 ] && \
	[ "$$($(FC) -dumpmachine | cut -d- -f1)" = "$$($(CC) -dumpmachine 2>&1 | cut -d- -f1)" ] && echo yes)

FORTRAN_GEN := $(BUILD)/gen/fortran
FORTRAN_OBJ := $(BUILD)/obj/lib/mpi/fortran
FORTRAN_MODULES := softmu_mpi_types mpi mpi_f08
FORTRAN_GLUE := by_address by_descriptor
FORTRAN_GENERATED := $(addprefix $(FORTRAN_GEN)/,mpif.h $(FORTRAN_MODULES:=.f90) $(FORTRAN_GLUE:=.c))
LIBFORTRAN := $(BUILD)/lib/libsoftmu_fortran.so

# A sanitizer's runtime would have to be in every Fortran program.
ifeq ($(HAVE_FORTRAN)$(SANITIZE),yes)
all: fortran
endif

.PHONY: fortran
fortran: $(LIBFORTRAN) $(BUILD)/lib/pkgconfig/mpi-fort.pc $(addprefix $(BUILD)/bin/,mpifort mpif90 mpif77) \
	$(addprefix $(BUILD)/include/,mpif.h $(FORTRAN_MODULES:=.mod))

# Only gcc finds ISO_Fortran_binding.h by itself.
$(FORTRAN_OBJ)/%.o $(BUILD)/tidy/lib/mpi/fortran/%.ok: \
	ALL_CPPFLAGS += -idirafter $(shell $(FC) -print-file-name=include)

$(FORTRAN_GENERATED) &: lib/mpi/api/mpi.api $(BUILD)/gen/mpi.h lib/mpi/include/mpi_constants.h \
		$(wildcard lib/mpi/api/*.py lib/mpi/fortran/generator/*.py)
	$(call say,GEN)
	$(Q)$(CC) $(ALL_CPPFLAGS) -E -P -dD -o $(FORTRAN_GEN)/mpi.i $(BUILD)/gen/mpi.h
	$(Q)PYTHONPATH=lib/mpi/api:lib/mpi/fortran python3 -B -m generator $< $(FORTRAN_GEN)/mpi.i $(FORTRAN_GEN)

# These many functions only pass arguments on: more optimising would find nothing, and take long.
$(FORTRAN_GLUE:%=$(FORTRAN_OBJ)/%.o): $(FORTRAN_OBJ)/%.o: $(FORTRAN_GEN)/%.c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -O1 -g1 -falign-functions=16 -Wno-missing-prototypes \
		$(DEPFLAGS) -c -o $@ $<
	@$(mark_unchecked)

$(FORTRAN_MODULES:%=$(FORTRAN_OBJ)/%.o): $(FORTRAN_OBJ)/%.o: $(FORTRAN_GEN)/%.f90
	$(call say,FC)
	$(Q)$(FC) $(FFLAGS) $(if $(WERROR),-Werror) -fPIC -J$(@D) -c -o $@ $<

$(FORTRAN_OBJ)/mpi.o $(FORTRAN_OBJ)/mpi_f08.o: $(FORTRAN_OBJ)/softmu_mpi_types.o

# The modules need nothing of gfortran's runtime.
$(LIBFORTRAN).1: $(call objects,lib/mpi/fortran) \
		$(patsubst %,$(FORTRAN_OBJ)/%.o,$(FORTRAN_GLUE) $(FORTRAN_MODULES)) $(LIBMPI)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,defs -Wl,-z,nodelete -Wl,-z,now \
		-o $@ $(filter %.o,$^) -L$(@D) -lmpi -Wl,-rpath,'$$ORIGIN'

$(LIBFORTRAN): $(LIBFORTRAN).1
	$(Q)ln -sf $(<F) $@

$(BUILD)/include/%.mod: $(FORTRAN_OBJ)/%.o
	$(call say,COPY)
	$(Q)cp $(<:.o=.mod) $@

$(BUILD)/include/mpif.h: $(FORTRAN_GEN)/mpif.h
	$(call say,COPY)
	$(Q)cp $< $@

$(addprefix $(BUILD)/bin/,mpifort mpif90 mpif77): | $(BUILD)/bin/mpicc
	$(Q)ln -sf mpicc $@
