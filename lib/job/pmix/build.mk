# SPDX-License-Identifier: MIT
# PMIx is a plug-in, so that libpami neither links with libpmix nor needs it to build.

ifeq ($(shell pkg-config --exists pmix 2>/dev/null && echo yes),yes)
PMIX_PLUGIN := $(BUILD)/lib/softmu/pmix.so
PMIX_CPPFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags pmix))
PMIX_LIBS ?= $(shell pkg-config --libs pmix)

all: $(PMIX_PLUGIN)

$(BUILD)/obj/lib/job/pmix/%.o: ALL_CPPFLAGS += $(PMIX_CPPFLAGS)
$(BUILD)/tidy/lib/job/pmix/%.ok: ALL_CPPFLAGS += $(PMIX_CPPFLAGS)

$(PMIX_PLUGIN): $(call objects,lib/job/pmix)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(PMIX_LIBS)
endif
