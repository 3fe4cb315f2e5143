# SPDX-License-Identifier: MIT
# Every selftests/AREA/NAME.c or .cpp is one program; in the areas mpi and pami, NAME is
# SUBJECT/FILE. Documentation/testing.md has the rules.

CXXFLAGS ?= -O2 -g
ALL_CXXFLAGS = -std=gnu++17 -pthread $(filter-out %missing-prototypes,$(WARNINGS)) \
	$(SANITIZERS) $(CXXFLAGS)

KERNEL_TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/softmu/kernel-tools
SELFTEST_CPPFLAGS := -isystem $(KERNEL_TOOLS)
SELFTEST_SOURCES := $(filter-out selftests/support/% selftests/fuzz/%, \
	$(foreach folder,* mpi/* pami/*,$(wildcard $(addprefix selftests/$(folder)/*,.c .cpp))))
SELFTESTS := $(addprefix $(BUILD)/,$(basename $(SELFTEST_SOURCES)))
SELFTEST_OBJECTS := $(SELFTESTS:$(BUILD)/%=$(BUILD)/obj/%.o)
SELFTEST_SUPPORT := $(BUILD)/obj/selftests/support.a
LIBPAMI_ARCHIVE := $(BUILD)/obj/libpami.a

DRIVER_SELFTESTS := $(filter $(BUILD)/selftests/driver/%,$(SELFTESTS))
WHITE_BOX_SELFTESTS := $(filter $(BUILD)/selftests/job/% $(BUILD)/selftests/mu/%,$(SELFTESTS))
MPI_SELFTESTS := $(filter $(BUILD)/selftests/mpi/% $(BUILD)/selftests/cost/%,$(SELFTESTS))
ARMCI_SELFTESTS := $(filter $(BUILD)/selftests/armci/%,$(SELFTESTS))
CLIENT_SELFTESTS := $(filter-out $(DRIVER_SELFTESTS) $(WHITE_BOX_SELFTESTS),$(SELFTESTS))
NATIVE_SELFTESTS := $(filter-out $(DRIVER_SELFTESTS) %_guest %_verbs,$(SELFTESTS))

# The second copies, for the standard ABI. A sanitized build has no library for them.
NOT_STANDARD := $(shell grep '^mpi/' selftests/mpi/not-in-standard-abi)
STANDARD_NAMES := $(filter-out $(NOT_STANDARD) %_guest, \
	$(patsubst selftests/%.c,%,$(filter selftests/mpi/%.c,$(SELFTEST_SOURCES))))
STANDARD_SELFTESTS := $(if $(SANITIZE),,$(STANDARD_NAMES:%=$(BUILD)/selftests/standard/%))
STANDARD_SUPPORT := $(BUILD)/obj/selftests/standard/support/mpi_types.o
STANDARD_SELFTEST_OBJECTS := $(STANDARD_NAMES:%=$(BUILD)/obj/selftests/standard/%.o) $(STANDARD_SUPPORT)

.PHONY: selftests native-selftests standard-selftests
selftests: all $(SELFTESTS) standard-selftests
native-selftests: all $(NATIVE_SELFTESTS) standard-selftests
standard-selftests: $(STANDARD_SELFTESTS)

$(KERNEL_TOOLS):
	$(Q)scripts/kernel-tools >/dev/null

$(SELFTEST_OBJECTS) $(call objects,selftests/support): | $(KERNEL_TOOLS)
$(BUILD)/obj/selftests/%.o: ALL_CPPFLAGS += $(SELFTEST_CPPFLAGS)
$(BUILD)/obj/selftests/support/%.o: ALL_CPPFLAGS += -DSELFTEST_SUPPORT
# The harness's fixture macros define global functions without declaring them.
$(SELFTEST_OBJECTS): WARNINGS += -Wno-missing-prototypes

$(BUILD)/obj/selftests/%.o: selftests/%.cpp | $(BUILD)/gen/mpi.h
	$(call say,CXX)
	$(Q)$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) $(DEPFLAGS) -c -o $@ $<
	@$(mark_unchecked)

# Archives, so that a program holds only the objects that it uses.
$(SELFTEST_SUPPORT): $(call objects,selftests/support)
$(LIBPAMI_ARCHIVE): $(LIBPAMI_OBJECTS)
$(SELFTEST_SUPPORT) $(LIBPAMI_ARCHIVE):
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# A test in a subject's folder lies one level further from the libraries.
link_selftest = $(call link_pami,../..$(if $(word 4,$(subst /, ,$*)),/..))

$(WHITE_BOX_SELFTESTS): $(LIBPAMI_ARCHIVE)
$(WHITE_BOX_SELFTESTS): SELFTEST_LIBS = $(LIBPAMI_ARCHIVE)
$(CLIENT_SELFTESTS): $(LIBPAMI)
$(CLIENT_SELFTESTS): SELFTEST_LIBS = $(link_selftest)
$(MPI_SELFTESTS): $(LIBMPI)
$(MPI_SELFTESTS): SELFTEST_LIBS = $(link_selftest) -lmpi
$(ARMCI_SELFTESTS): $(LIBARMCI)
$(ARMCI_SELFTESTS): SELFTEST_LIBS = $(link_selftest) -larmci
$(BUILD)/selftests/armci/beside_mpi: $(LIBMPI)
$(BUILD)/selftests/armci/beside_mpi: SELFTEST_LIBS += -lmpi
$(BUILD)/selftests/cost/armci: $(LIBARMCI)
$(BUILD)/selftests/cost/armci: SELFTEST_LIBS += -larmci
$(BUILD)/selftests/mpi/topo/grids_native: $(BUILD)/obj/lib/mpi/topo/tiling.o
$(BUILD)/selftests/net/process_native: SELFTEST_LIBS += -rdynamic
$(WHITE_BOX_SELFTESTS) $(CLIENT_SELFTESTS): \
	| $(if $(wildcard tools/mu-run/build.mk),$(BUILD)/bin/mu-run)

$(SELFTESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(SELFTEST_SUPPORT)
	$(call say,LD)
	$(Q)$(if $(wildcard $*.cpp),$(CXX),$(CC)) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) \
		$(SELFTEST_SUPPORT) $(SELFTEST_LIBS) -lm

# These only have to work, so they are compiled in the quickest way.
$(STANDARD_SELFTEST_OBJECTS): ALL_CFLAGS += -O0 -g0 -U_FORTIFY_SOURCE -Wno-missing-prototypes \
	-Wno-uninitialized
$(STANDARD_SELFTEST_OBJECTS): MPI_H_FOLDER = $(dir $(MPI_ABI_HEADER))
$(STANDARD_SUPPORT): ALL_CPPFLAGS += -DSELFTEST_SUPPORT
$(STANDARD_SELFTEST_OBJECTS): $(BUILD)/obj/selftests/standard/%.o: selftests/%.c \
		| $(MPI_ABI_HEADER) $(KERNEL_TOOLS)
	$(compile_c)

$(STANDARD_SELFTESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(STANDARD_SUPPORT) $(SELFTEST_SUPPORT) \
		$(LIBMPI_ABI) | $(BUILD)/bin/mu-run
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^) $(call link_pami,../../../..) -lmpi_abi -lm

# Packages must be there before anything compiles, so a second make does the building: on every
# CPU, unless the caller chose with -j.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
run_selftests = BUILD=$(BUILD) selftests/run $(if $(filter-out 0,$(STRICT)),--strict) \
	$(if $(SANITIZE),--sanitized) $(if $(V),--verbose) $(1) '$(value TESTS)'

.PHONY: check check-apps check-debug check-native check-quick check-sanitize check-verbs soak
check:
	$(Q)scripts/need-packages check
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) selftests
	$(Q)$(call run_selftests)

check-apps:
	$(Q)scripts/need-packages apps
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)SELFTEST_SECONDS=$${SELFTEST_SECONDS:-1000} $(call run_selftests,--apps)

check-debug:
	$(Q)scripts/need-packages build vm
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all $(DRIVER_SELFTESTS)
	$(Q)$(call run_selftests,--debug)

check-verbs:
	$(Q)scripts/need-packages check
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) selftests
	$(Q)$(call run_selftests,--verbs)

check-native:
	$(Q)scripts/need-packages native
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) native-selftests
	$(Q)$(call run_selftests,--native)

check-quick:
	$(Q)scripts/need-packages native format
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=target lint-includes lint-format
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) WERROR=1 selftests bench-objects
	$(Q)$(MAKE) --no-print-directory WERROR=1 check-abi
	$(Q)$(call run_selftests,--native)

soak:
	$(Q)SELFTEST_SOAK=1 SELFTEST_SECONDS=$${SELFTEST_SECONDS:-3600} \
		$(MAKE) --no-print-directory check
	$(Q)SELFTEST_SOAK=1 $(MAKE) --no-print-directory check-fuzz TESTS=
	$(Q)scripts/need-packages lint
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --always-make --assume-old=$(KERNEL_TOOLS) lint-tidy TIDY_NODES=225000

# Instrumented code compiles several times faster so, and reports still have files and lines.
SANITIZE_FLAGS := CFLAGS='-O1 -g1' CXXFLAGS='-O1 -g1'

check-sanitize:
	$(Q)$(MAKE) --no-print-directory check-native BUILD=$(BUILD)/sanitize \
		SANITIZE=address,undefined $(SANITIZE_FLAGS)

# The tests in which threads of one task meet: the program's own, or an owner and the engine.
TSAN_TESTS := $(addprefix pami/,core/clients core/context p2p/congestion rma/fence rma/rma rma/rmw \
	geometry/geometry progress/async progress/post progress/progress progress/wait) \
	$(addprefix mpi/,p2p/messages p2p/requests progress/progress progress/takeover) \
	armci/threads
TSAN_BUILD := $(BUILD)/tsan
# Bulk copies are ordered through the peer, like all in tsan.supp; suppressing them takes minutes.
TSAN_SETTINGS := halt_on_error=1 atexit_sleep_ms=0 intercept_intrin=0 \
	suppressions="$(CURDIR)/selftests/support/tsan.supp"
# gcc 12's runtime cannot start under the wide address randomization of some kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: check-tsan
check-tsan:
	$(Q)scripts/need-packages native
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(TSAN_BUILD) SANITIZE=thread $(SANITIZE_FLAGS) \
		$(TSAN_BUILD)/lib/softmu/ofi.so $(TSAN_TESTS:%=$(TSAN_BUILD)/selftests/%)
	$(Q)BUILD=$(TSAN_BUILD) TSAN_OPTIONS='$(TSAN_SETTINGS)' $(FIXED_ADDRESSES) selftests/run \
		--native --sanitized --strict $(if $(V),--verbose) \
		"^($$(echo $(TSAN_TESTS) | tr ' ' '|'))$$"

include selftests/fuzz/build.mk selftests/support/cuda/build.mk
