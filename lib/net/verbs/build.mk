# SPDX-License-Identifier: MIT
# The verbs link is a plug-in, so that libpami loads where libibverbs is absent.

# 1.13 is rdma-core 35, the first with ibv_is_fork_initialized().
ifeq ($(shell pkg-config --atleast-version=1.13 libibverbs 2>/dev/null && echo found),found)
VERBS_LINK := $(BUILD)/lib/softmu/verbs.so
VERBS_OBJECTS := $(call objects,lib/net/verbs)

all: $(VERBS_LINK)

$(VERBS_OBJECTS): ALL_CPPFLAGS += $(shell pkg-config --cflags libibverbs)

$(VERBS_LINK): $(VERBS_OBJECTS)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-z,now -o $@ $^ $(shell pkg-config --libs libibverbs)
endif
