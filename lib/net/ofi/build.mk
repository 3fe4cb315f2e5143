# SPDX-License-Identifier: MIT
# The libfabric link. Without libfabric's package there is none.

ifeq ($(shell pkg-config --exists libfabric 2>/dev/null && echo yes),yes)
all: $(BUILD)/lib/softmu/ofi.so

$(call objects,lib/net/ofi): ALL_CPPFLAGS += $(shell pkg-config --cflags libfabric)

$(BUILD)/lib/softmu/ofi.so: $(call objects,lib/net/ofi)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(shell pkg-config --libs libfabric)
endif
