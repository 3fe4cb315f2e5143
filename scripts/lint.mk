# SPDX-License-Identifier: MIT
# `make lint` is every lint-* target below. Each can be run alone.

files_in = $(sort $(shell find $(wildcard $(1)) -type f \( $(2) \)))
USER_FOLDERS := lib tools selftests bench Documentation
FORMATTED = $(call files_in,$(USER_FOLDERS) driver uapi,-name '*.[ch]' -o -name '*.cpp')
KERNEL_FILES = $(call files_in,driver uapi,-name '*.[ch]')
SHELL_SCRIPTS = $(shell grep -rlIE '^\#(!/.*sh$$| shellcheck shell=)' $(USER_FOLDERS) scripts .ci debian)
PYTHON_FILES = bench/run $(call files_in,bench lib selftests,-name '*.py')
FORMAT_STAMPS := $(FORMATTED:%=$(BUILD)/format/%.ok)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call files_in,$(USER_FOLDERS),-name '*.c'))
QUICK_LINTS := lint-shell lint-python lint-checkpatch lint-includes lint-format
LINTS := $(QUICK_LINTS) lint-werror lint-module lint-clang++ lint-tidy

.PHONY: lint lint-quick format $(LINTS)
lint lint-quick:
	$(Q)scripts/need-packages lint
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=target \
		$(if $(filter lint,$@),$(LINTS),$(QUICK_LINTS))

format:
	$(Q)scripts/format --apply $(FORMATTED)

lint-format: $(FORMAT_STAMPS)

$(BUILD)/format/%.ok: % .clang-format scripts/format
	$(Q)scripts/format --check $< && mkdir -p $(@D) && touch $@

lint-includes:
	$(Q)scripts/lint-includes

# SC2317 takes every function that a trap or tap_test calls for dead code.
lint-shell:
	$(Q)shellcheck --exclude=SC2317 --external-sources $(SHELL_SCRIPTS)

lint-python:
	$(Q)flake8 $(PYTHON_FILES)
	$(Q)mypy --strict --cache-dir=$(BUILD)/mypy $(filter-out selftests/%,$(PYTHON_FILES))

lint-checkpatch: | $(KERNEL_TOOLS)
	$(Q)$(KERNEL_TOOLS)/checkpatch.pl --no-tree --quiet --terse --no-summary --show-types --file $(KERNEL_FILES)

lint-werror:
	$(Q)$(MAKE) --no-print-directory --silent WERROR=1 selftests bench-objects

lint-module:
	+$(Q)scripts/lint-module $(BUILD)/lint-module

lint-clang++: | $(KERNEL_TOOLS) $(BUILD)/gen/mpi.h
	$(Q)clang++ -fsyntax-only -Werror $(ALL_CPPFLAGS) $(SELFTEST_CPPFLAGS) $(ALL_CXXFLAGS) \
		$(filter %.cpp,$(SELFTEST_SOURCES))

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/selftests/%.ok: ALL_CPPFLAGS += $(SELFTEST_CPPFLAGS)
$(BUILD)/tidy/selftests/%.ok: WARNINGS += -Wno-missing-prototypes
$(BUILD)/tidy/selftests/support/%.ok: ALL_CPPFLAGS += -DSELFTEST_SUPPORT

# The analyzer follows a function's paths until it has made this many nodes, and nearly all of its
# time goes to functions that use up any budget. Its own default is 225000, which `make soak` uses.
TIDY_NODES ?= 25000

# clang gives its own warnings, and the list of headers, which clang-tidy cannot write. When
# clang-tidy passes, it prints only a count of what it ignored in system headers.
$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(KERNEL_TOOLS) $(BUILD)/gen/mpi.h
	$(call say,TIDY)
	$(Q)clang -fsyntax-only -std=gnu11 $(WARNINGS) -Werror $(ALL_CPPFLAGS) $(DEPFLAGS) -MF $(@:.ok=.d) $<
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) >$@ 2>&1 || { cat $@; false; }
