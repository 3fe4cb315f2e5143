# SPDX-License-Identifier: MIT
# What every tool reads its command line with.

OPTION_OBJECTS := $(call objects,tools/common) $(BUILD)/obj/lib/util/parse.o

$(addprefix $(BUILD)/bin/,mu-perf mu-run mu-stat): $(OPTION_OBJECTS)
