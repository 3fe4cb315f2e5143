# SPDX-License-Identifier: MIT
# Every C file here is one program, which needs nothing of ours but public headers and the library.

EXAMPLES := $(patsubst Documentation/%.c,$(BUILD)/%,$(wildcard Documentation/examples/*.c))

all: $(EXAMPLES)

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/Documentation/%.o $(LIBPAMI)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $< $(call link_pami,..) -lm

# No prerequisites: there may be no compiler until the first line has run.
.PHONY: demo
demo:
	$(Q)scripts/need-packages build
	$(Q)$(MAKE) --no-print-directory all
	SOFTMU_BACKING=embedded $(BUILD)/bin/mu-run -n 4 $(BUILD)/examples/halo \
		--inspect $(BUILD)/bin/mu-stat
