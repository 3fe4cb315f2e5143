# SPDX-License-Identifier: MIT
# The CUDA plug-in needs nothing of CUDA's to build: it finds the driver when it runs.

CUDA_PLUGIN := $(BUILD)/lib/softmu/cuda.so

all: $(CUDA_PLUGIN)

$(CUDA_PLUGIN): $(call objects,lib/gpu/cuda)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $^
