# SPDX-License-Identifier: MIT
# bench/run compiles these programs itself, once for each MPI. The objects here are for lint.

.PHONY: bench bench-charts bench-objects
bench-objects: $(call objects_below,bench)

bench:
	$(Q)scripts/need-packages bench
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)BUILD=$(BUILD) bench/run $(BENCH)

bench-charts:
	$(Q)mkdir -p Documentation/charts
	cp $(BUILD)/bench/*.svg Documentation/charts/
