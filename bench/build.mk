# SPDX-License-Identifier: MIT
# bench/run compiles these programs itself, once for each MPI. The objects here are for lint.

.PHONY: bench bench-objects
bench-objects: $(call objects,bench)

bench:
	$(Q)scripts/need-packages bench
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)BUILD=$(BUILD) bench/run $(BENCH)
