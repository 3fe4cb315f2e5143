# SPDX-License-Identifier: MIT

MU_PERF_OBJECTS := $(call objects,tools/mu-perf)

all: $(BUILD)/bin/mu-perf

$(BUILD)/bin/mu-perf: $(MU_PERF_OBJECTS) $(LIBPAMI) $(LIBARMCI)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(call link_pami,..) -larmci
