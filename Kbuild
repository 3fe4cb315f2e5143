# SPDX-License-Identifier: GPL-2.0

# This says what is wrong before a page of compiler errors would. `make clean` has no configuration.
ifdef CONFIG_MODULES
ifndef CONFIG_MMU_NOTIFIER
$(error SoftMU needs a kernel with CONFIG_MMU_NOTIFIER, which KVM and others select)
endif
endif

obj-m := softmu.o
softmu-y := $(patsubst $(src)/%.c,%.o, \
	$(sort $(wildcard $(src)/driver/*.c $(src)/driver/mu/*.c $(src)/driver/atomic/*.c)))
ccflags-y := -I$(src) -I$(src)/uapi

# Enterprise kernels backport interfaces, so a version number proves nothing. Instead, each
# driver/probes/NAME.c that compiles defines HAVE_NAME. NAME.log says why one did not.
softmu-probes := $(patsubst $(src)/%.c,$(obj)/%.result,$(sort $(wildcard $(src)/driver/probes/*.c)))
softmu-probe-flags := -fsyntax-only -Wno-error -Werror=implicit-function-declaration \
	-Werror=incompatible-pointer-types -Werror=int-conversion

$(obj)/driver/probes/%.result: $(src)/driver/probes/%.c $(objtree)/include/generated/autoconf.h
	@$(kecho) '  PROBE   $*'
	$(Q)mkdir -p $(@D); name=HAVE_$$(echo $* | tr a-z- A-Z_); \
	if $(CC) $(c_flags) $(softmu-probe-flags) $< 2>$(@:.result=.log); \
	then echo "#define $$name 1"; else echo "/* no $$name */"; fi >$@

filechk_softmu_probes = cat /dev/null $(softmu-probes)
$(obj)/probes.h: $(softmu-probes) FORCE
	$(call filechk,softmu_probes)

$(addprefix $(obj)/,$(softmu-y)): $(obj)/probes.h
$(foreach object,$(softmu-y),$(eval CFLAGS_$(object) += -include $(obj)/probes.h))

clean-files := probes.h driver/probes/*.result driver/probes/*.log
