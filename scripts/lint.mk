# SPDX-License-Identifier: MIT
# `make lint` is every lint-* target below. Each can be run alone.

files_in = $(sort $(shell find $(wildcard $(1)) -type f \( $(2) \)))
USER_FOLDERS := lib tools selftests bench Documentation
FORMATTED = $(call files_in,$(USER_FOLDERS) driver uapi,-name '*.[ch]' -o -name '*.cpp')
KERNEL_FILES = $(call files_in,driver uapi,-name '*.[ch]')
SHELL_SCRIPTS = $(shell grep -rlIE '^\#(!/.*sh$$| shellcheck shell=)' $(USER_FOLDERS) scripts .ci debian)
PYTHON_FILES = bench/run $(call files_in,bench selftests/bench,-name '*.py')
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call files_in,$(USER_FOLDERS),-name '*.c'))
LINTS := lint-format lint-includes lint-shell lint-python lint-checkpatch lint-werror \
	lint-clang lint-module lint-tidy

.PHONY: lint format $(LINTS)
lint:
	$(Q)scripts/need-packages lint
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync=target $(LINTS)

format:
	$(Q)scripts/format --apply $(FORMATTED)

lint-format:
	$(Q)scripts/format --check $(FORMATTED)

lint-includes:
	$(Q)scripts/lint-includes

# SC2317 takes every function that a trap or tap_test calls for dead code.
lint-shell:
	$(Q)shellcheck --exclude=SC2317 --external-sources $(SHELL_SCRIPTS)

lint-python:
	$(Q)flake8 $(PYTHON_FILES)
	$(Q)mypy --strict --cache-dir=$(BUILD)/mypy $(PYTHON_FILES)

lint-checkpatch: | $(KERNEL_TOOLS)
	$(Q)$(KERNEL_TOOLS)/checkpatch.pl --no-tree --quiet --terse --no-summary --show-types --file $(KERNEL_FILES)

lint-werror:
	$(Q)$(MAKE) --no-print-directory --silent BUILD=$(BUILD)/werror WERROR=1 selftests bench-objects

# clang's warnings do not depend on its optimiser.
lint-clang:
	$(Q)$(MAKE) --no-print-directory --silent BUILD=$(BUILD)/clang WERROR=1 CC=clang CXX=clang++ \
		CFLAGS=-O0 CXXFLAGS=-O0 selftests bench-objects

lint-module:
	+$(Q)scripts/lint-module $(BUILD)/lint-module

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/selftests/%.ok: ALL_CPPFLAGS += $(SELFTEST_CPPFLAGS)
$(BUILD)/tidy/selftests/support/%.ok: ALL_CPPFLAGS += -DSELFTEST_SUPPORT

# A pass prints only a count of what was ignored in system headers.
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call files_in,$(USER_FOLDERS) uapi,-name '*.h') | $(KERNEL_TOOLS)
	$(call say,TIDY)
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 >$@ 2>&1 || { cat $@; false; }
