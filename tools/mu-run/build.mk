# SPDX-License-Identifier: MIT
# The launcher knows nothing of the MU: it shares with the library only PMI's wire format, the
# counting of CPUs and the reading of values.

AUDIT_MODULE := $(BUILD)/lib/libmu-audit.so.1

all: $(addprefix $(BUILD)/bin/,mu-run mpirun) $(AUDIT_MODULE) $(BUILD)/lib/mu-audit.supp

$(BUILD)/bin/mu-run: $(call objects,tools/mu-run) $(patsubst %,$(BUILD)/obj/lib/%.o,job/pmi_line util/cpus util/cgroup)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ -lhwloc

$(BUILD)/bin/mpirun: | $(BUILD)/bin/mu-run
	$(Q)ln -sf mu-run $@

# The module runs inside the loader, with no libc and no sanitizer's runtime to call.
$(BUILD)/obj/tools/mu-run/audit/%.o: ALL_CFLAGS += -fPIC -fvisibility=hidden -ffreestanding \
	-fno-stack-protector -fno-sanitize=all

$(AUDIT_MODULE): $(call objects,tools/mu-run/audit)
	$(call say,LD)
	$(Q)$(CC) -shared -nostdlib $(LDFLAGS) -Wl,-soname,$(@F) -Wl,-z,defs -o $@ $^

$(BUILD)/lib/mu-audit.supp: tools/mu-run/audit/mu-audit.supp
	$(call say,COPY)
	$(Q)cp $< $@
