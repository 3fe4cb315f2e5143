# SPDX-License-Identifier: MIT
# libarmci needs libpami alone: it looks for libmpi when it starts.

LIBARMCI := $(BUILD)/lib/libarmci.so
LIBARMCI_OBJECTS := $(call objects,lib/armci)
ARMCI_HEADERS := $(patsubst lib/armci/include/%,$(BUILD)/include/%,$(wildcard lib/armci/include/*.h))

all: $(LIBARMCI) $(ARMCI_HEADERS)

# lib/mpi/build.mk tells why these two go together.
$(BUILD)/obj/lib/armci/%.o: ALL_CFLAGS += -fno-plt -ftls-model=initial-exec

$(LIBARMCI).1: $(LIBARMCI_OBJECTS) lib/armci/libarmci.map $(LIBPAMI)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -Wl,--version-script,lib/armci/libarmci.map \
		-Wl,-z,nodelete -Wl,-z,now -o $@ $(LIBARMCI_OBJECTS) -L$(@D) -lpami -Wl,-rpath,'$$ORIGIN'

$(LIBARMCI): $(LIBARMCI).1
	$(Q)ln -sf $(<F) $@

$(BUILD)/include/%.h: lib/armci/include/%.h
	$(call say,COPY)
	$(Q)cp $< $@
