# SPDX-License-Identifier: MIT
# The stand-in has the driver's soname, so once a test has loaded it, the plug-in finds it too.

CUDA_STAND_IN := $(BUILD)/selftests/support/libcuda.so.1
GPU_SELFTESTS := $(filter $(BUILD)/selftests/mpi/gpu/% %/gpu,$(SELFTESTS))

$(call objects,selftests/support/cuda): ALL_CFLAGS += -fPIC
$(call objects,selftests/support/cuda): | $(KERNEL_TOOLS)

$(CUDA_STAND_IN): $(call objects,selftests/support/cuda)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(@F) -o $@ $^

$(GPU_SELFTESTS): | $(CUDA_STAND_IN) $(CUDA_PLUGIN)

$(BUILD)/bench/gpu: $(BUILD)/obj/bench/gpu.o $(LIBMPI)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $< $(call link_pami,..) -lmpi

# The same tests on the machine's own driver and first device, and then the benchmark.
.PHONY: check-gpu
check-gpu:
	$(Q)scripts/need-packages build
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all $(GPU_SELFTESTS) $(BUILD)/bench/gpu
	$(Q)SELFTEST_REAL_GPU=1 BUILD=$(BUILD) selftests/run --native $(if $(V),--verbose) '/gpu(/|$$)'
	$(Q)$(BUILD)/bin/mpiexec -n 2 $(BUILD)/bench/gpu
