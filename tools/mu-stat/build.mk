# SPDX-License-Identifier: MIT
# mu-stat joins no job. It shares with the library only what decides the backing.

all: $(BUILD)/bin/mu-stat

$(BUILD)/bin/mu-stat: $(call objects,tools/mu-stat) \
		$(addprefix $(BUILD)/obj/lib/,mu/probe.o job/error.o job/settings.o)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^
