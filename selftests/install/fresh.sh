#!/bin/bash
# SPDX-License-Identifier: MIT
# On a machine that lacks packages, make says what it needs, and what it leaves out.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cd "$SCRATCH" || exit
export LC_ALL=C
mkdir -p no-hwloc fake

# The real dpkg-query answers, but never of hwloc.
cat >fake/dpkg-query <<-END
	#!/bin/sh
	$(command -v dpkg-query) "\$@" | grep -v hwloc
END
chmod +x fake/dpkg-query
echo '#include <no/such/header.h>' >no-hwloc/hwloc.h

run_make() {
	make -s -C "$ROOT" BUILD="$PWD/build" PREFIX="$PWD/prefix" "$@" 2>said
}

stops_first() {
	expect_status 2 run_make "$@"
	grep -q 'needs a C compiler, pkg-config, and the headers of libc, hwloc and libnl' said
	[[ ! -e build && ! -e prefix ]]
}

without_hwloc() {
	PATH=$PWD/fake:$PATH stops_first CPPFLAGS="-I$PWD/no-hwloc" "$@"
	if grep -qsx ID=debian /etc/os-release; then
		grep -q 'run: apt-get install .*libhwloc-dev' said
	fi
}

without_libnl() {
	PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD/fake stops_first
}

cleans_without_a_compiler() {
	run_make CC=/nonexistent clean uninstall
	expect_equal "$(cat said)" ''
}

# A copy of the build saves compiling everything again.
without_plugins() {
	local name

	mkdir -p build/obj only-libnl
	cp -a "$BUILD"/{bin,examples,include,lib,man} build
	cp -a "$BUILD"/obj/{Documentation,lib,tools} build/obj
	rm -rf build/lib/softmu/{ofi,pmix,verbs}.so
	cp "$(pkg-config --variable=pcfiledir libnl-3.0)"/libnl-*.pc only-libnl
	PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD/only-libnl run_make install
	[ -x prefix/bin/mu-run ]
	for name in 'verbs .* libibverbs-dev' 'ofi .* libfabric-dev' 'pmix .* libpmix-dev'; do
		grep -q "^The $name" said
	done

	touch build/lib/softmu/ofi.so
	PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$PWD/only-libnl run_make
	expect_equal "$(grep 'left out' said | cut -d ' ' -f 2 | xargs)" 'verbs pmix'
}

tap_test "make names a missing package before it compiles" without_hwloc
tap_test "so does make install" without_hwloc install
tap_test "make stops without libnl" without_libnl
tap_test "make stops without a compiler" stops_first CC=/nonexistent
tap_test "cleaning needs none of them" cleans_without_a_compiler
tap_test "plug-ins that are left out are named" without_plugins
tap_done
