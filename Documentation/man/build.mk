# SPDX-License-Identifier: MIT
# The manual pages are made from the pages of Documentation/, if lowdown is there.

MAN_PAGES := $(addprefix $(BUILD)/man/,mu-run.1 mu-stat.1 mu-perf.1 mpicc.softmu.1 softmu.4)

all: $(if $(shell command -v lowdown),$(MAN_PAGES))

$(BUILD)/man/mu-run.1: Documentation/mu-run.md
$(BUILD)/man/mu-run.1: SUMMARY = start a parallel job on this machine
$(BUILD)/man/mu-stat.1: Documentation/mu-stat.md
$(BUILD)/man/mu-stat.1: SUMMARY = look into running SoftMU jobs
$(BUILD)/man/mu-perf.1: Documentation/mu-perf.md
$(BUILD)/man/mu-perf.1: SUMMARY = measure latency, rate and bandwidth
$(BUILD)/man/mpicc.softmu.1: Documentation/mpicc.md
$(BUILD)/man/mpicc.softmu.1: SUMMARY = compile and link MPI programs for SoftMU
$(BUILD)/man/softmu.4: Documentation/uapi.md
$(BUILD)/man/softmu.4: SUMMARY = the Messaging Unit of Blue Gene/Q, in software

$(MAN_PAGES): Documentation/man/reshape.awk Documentation/man/tidy.sed Makefile
	$(call say,MAN)
	$(Q)awk -v page=$(@F) -v pages='$(notdir $(MAN_PAGES))' -v summary='$(SUMMARY)' \
		-f Documentation/man/reshape.awk $(filter %.md,$^) >$@.md
	$(Q)lowdown -s -Tman --out-no-smarty --parse-no-super --parse-no-autolink -o $@.raw \
		-M title=$$(echo $(basename $(@F)) | tr a-z A-Z) -M section=$(subst .,,$(suffix $@)) \
		-M date=$$(date -uI $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH}) \
		-M source='SoftMU $(VERSION)' $@.md
	$(Q)sed -Ef Documentation/man/tidy.sed $@.raw >$@ && rm $@.md $@.raw
