# SPDX-License-Identifier: MIT
# The launcher knows nothing of the MU: it shares with the library only PMI's wire format, the
# counting of CPUs and the reading of values.

all: $(BUILD)/bin/mu-run

$(BUILD)/bin/mu-run: $(call objects,tools/mu-run) $(patsubst %,$(BUILD)/obj/lib/job/%.o,pmi_line cpus cgroup)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ -lhwloc
