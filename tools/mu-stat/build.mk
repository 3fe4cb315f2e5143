# SPDX-License-Identifier: MIT
# mu-stat joins no job. It shares with the library only what decides the backing.

# As system headers, which the linters leave alone.
LIBNL_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libnl-genl-3.0))
$(BUILD)/obj/tools/mu-stat/%.o: ALL_CPPFLAGS += $(LIBNL_CPPFLAGS)
$(BUILD)/tidy/tools/mu-stat/%.ok: ALL_CPPFLAGS += $(LIBNL_CPPFLAGS)

all: $(BUILD)/bin/mu-stat

$(BUILD)/bin/mu-stat: $(call objects,tools/mu-stat) \
		$(addprefix $(BUILD)/obj/lib/,mu/shm/driver_probe.o util/error.o job/settings.o)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(shell pkg-config --libs libnl-genl-3.0)
