# SPDX-License-Identifier: GPL-2.0
# Builds $(BUILD)/module/softmu.ko. The rules themselves are in Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module:
	+$(Q)scripts/build-module $(KDIR) $(BUILD)/module
