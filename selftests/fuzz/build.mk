# SPDX-License-Identifier: MIT
# Every selftests/fuzz/NAME.c is a libFuzzer target. Only check-fuzz links them, in its own build.

FUZZ_OBJECTS := $(call objects,selftests/fuzz)
FUZZERS := $(FUZZ_OBJECTS:$(BUILD)/obj/%.o=$(BUILD)/%)
FUZZED_ARCHIVE := $(BUILD)/obj/fuzzed.a

# So that every build of the tests notices a target that no longer compiles.
selftests: $(FUZZ_OBJECTS)

$(FUZZED_ARCHIVE): $(call objects,lib/util lib/job lib/net lib/pami/type) \
		$(call objects_below,lib/mu) \
		$(patsubst %,$(BUILD)/obj/lib/pami/core/%.o,attributes pool result) \
		$(patsubst %,$(BUILD)/obj/tools/mu-run/%.o,kvs nodes pmi_server)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# muldefs lets a target's mock stand in for one function of a file whose others it needs.
$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(FUZZED_ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -Wl,-z,muldefs -o $@ $^

.PHONY: check-fuzz fuzzers
fuzzers: $(FUZZERS)

check-fuzz:
	$(Q)scripts/need-packages fuzz
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g1' \
		SANITIZE=fuzzer-no-link,address,undefined fuzzers
	$(Q)BUILD=$(BUILD)/fuzz $(FIXED_ADDRESSES) selftests/fuzz/run '$(value TESTS)'
