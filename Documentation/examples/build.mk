# SPDX-License-Identifier: MIT
# Every C file here is one program, which needs nothing of ours but public headers and the library.

EXAMPLES := $(patsubst Documentation/%.c,$(BUILD)/%,$(wildcard Documentation/examples/*.c))
MPI_EXAMPLES := $(BUILD)/examples/stencil $(BUILD)/examples/fft
FFTW_LIBS := $(shell pkg-config --libs fftw3 2>/dev/null)

all: $(filter-out $(if $(FFTW_LIBS),,%/fft),$(EXAMPLES))

$(MPI_EXAMPLES): $(LIBMPI)
$(MPI_EXAMPLES): EXAMPLE_LIBS = -lmpi
$(BUILD)/examples/fft: EXAMPLE_LIBS += $(FFTW_LIBS)
$(BUILD)/obj/Documentation/examples/fft.o: ALL_CPPFLAGS += $(shell pkg-config --cflags fftw3 2>/dev/null)

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/Documentation/%.o $(LIBPAMI)
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $< $(call link_pami,..) $(EXAMPLE_LIBS) -lm

# No prerequisites: there may be no compiler until the first line has run.
.PHONY: demo
demo:
	$(Q)scripts/need-packages build
	$(Q)$(MAKE) --no-print-directory all
	SOFTMU_BACKING=embedded $(BUILD)/bin/mu-run -n 4 $(BUILD)/examples/halo \
		--inspect $(BUILD)/bin/mu-stat
