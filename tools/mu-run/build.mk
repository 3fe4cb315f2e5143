# SPDX-License-Identifier: MIT
# The launcher knows nothing of the MU: all that it shares with the library is PMI's wire format.

all: $(BUILD)/bin/mu-run

$(BUILD)/bin/mu-run: $(call objects,tools/mu-run) $(BUILD)/obj/lib/job/pmi_line.o
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ -lhwloc
