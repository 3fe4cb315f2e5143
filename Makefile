# SPDX-License-Identifier: MIT
#
# make          the library, its headers and the tools
# make module   softmu.ko, for the running kernel or KDIR=
# make demo     build and run a real job
# make install  under PREFIX; `make deb` builds Debian packages instead
# make check    the selftests, natively and in a guest; `make check-quick` is the short form
# make bench    time it beside the other MPIs that are installed
# make lint     formatters and static checks
#
# Everything is written under $(BUILD). SANITIZE=address,undefined builds with those sanitizers,
# DEBUG=1 or any sanitizer asserts the core's invariants, and WERROR=1 makes every warning an error.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wundef -Wvla -Wno-unused-parameter \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Where the generated mpi.h is. What is compiled for the standard ABI has another.
MPI_H_FOLDER = $(BUILD)/gen
ALL_CPPFLAGS = -D_GNU_SOURCE -DSOFTMU_VERSION='"$(VERSION)"' -I. -Iuapi -Ilib/pami/include -Ilib/mpi/include \
	-Ilib/armci/include -I$(MPI_H_FOLDER) $(if $(filter 1,$(DEBUG))$(SANITIZE),-DSOFTMU_DEBUG) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing $(WARNINGS) $(SANITIZERS) $(CFLAGS)
# The target is named through BUILD, which one make may spell otherwise than the last.
DEPFLAGS = -MMD -MP -MT '$$(BUILD)/$(@:$(BUILD)/%=%)'
ALL_LDFLAGS = -pthread $(SANITIZERS) $(LDFLAGS)

# The objects of the C files in some folders, and of those at any depth below them.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
objects_below = $(call objects,$(sort $(shell find $(1) -type d)))
# Links a program that lies $(1) below $(BUILD) (.. or ../..) with the library beside it.
link_pami = -L$(BUILD)/lib -lpami -Wl,-rpath,'$$ORIGIN/$(1)/lib'

# Short progress lines; V=1 shows the commands.
Q := $(if $(V),,@)
say = @$(if $(V),:,printf '  %-6s %s\n' $(1) $@); mkdir -p $(@D)

# An object that was compiled without -Werror is marked, so that WERROR=1 compiles it again.
mark_unchecked = $(if $(WERROR),rm -f,touch) $@.unchecked

define compile_c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(DEPFLAGS) -c -o $@ $<
	@$(mark_unchecked)
endef

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
all:

# Any C file may include the generated mpi.h.
$(BUILD)/obj/%.o: %.c | $(BUILD)/gen/mpi.h
	$(compile_c)

include lib/build.mk
include $(wildcard driver/build.mk tools/*/build.mk Documentation/examples/build.mk \
	Documentation/man/build.mk selftests/build.mk bench/build.mk scripts/lint.mk scripts/install.mk \
	scripts/cross.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)

ifneq ($(WERROR),)
$(basename $(shell find $(BUILD)/obj -name '*.unchecked' 2>/dev/null)): FORCE
endif

clean:
	rm -rf $(BUILD)
