# SPDX-License-Identifier: MIT
# Installing, packaging, and the recorded ABI. Documentation/install.md is the manual.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

installer = $(foreach name,BUILD VERSION DESTDIR BINDIR LIBDIR INCLUDEDIR DATADIR MANDIR, \
	$(name)='$($(name))') scripts/install

.PHONY: install uninstall deb check-deb
install: all
	$(Q)$(installer) put

uninstall:
	$(Q)$(installer) remove

deb:
	$(Q)scripts/need-packages deb
	$(Q)scripts/build-deb $(VERSION) $(BUILD)/deb

check-deb: deb
	$(Q)scripts/need-packages check-deb
	$(Q)SELFTEST_SECONDS=$${SELFTEST_SECONDS:-3600} $(call run_selftests,--deb)

.PHONY: check-abi abi-record
check-abi abi-record:
	$(Q)scripts/need-packages abi
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all
	$(Q)scripts/abi $(if $(filter check-abi,$@),check,record) $(BUILD) abi
