#!/bin/bash
# SPDX-License-Identifier: MIT
# Installs the packages in a guest, on a writable copy of this machine's root, and uses them there.
# The script calls itself in the guest, and again in that copy.
set -u
shopt -s extglob
self=$(realpath "$0")
readonly MODULE=/sys/module/softmu

# They are only unpacked, in the guest: installing udev would upgrade systemd, for many minutes.
fetch_dependencies() {
	local package

	download dkms udev
	for package in dkms udev; do
		dpkg-deb --fsys-tarfile "$package"_*.deb >"$package.tar"
	done
	rm ./*.deb
}

# Each open() of a file of the host's is several round trips, and a build makes many thousands. So
# the guest gets what it will use most in one piece.
pack_busy_files() {
	local packages=(bash dash coreutils findutils grep sed make kmod gcc gcc-12 cpp-12
		binutils{,-x86-64-linux-gnu} lib{acl1,attr1,binutils,c6,ctf0,elf1,gmp10,isl23,jansson4}
		lib{mpc3,mpfr6,pcre2-8-0,selinux1,tinfo6,zstd1} zlib1g)

	{
		dpkg --listfiles "${packages[@]}" | sed -E 's,^/(s?bin|lib|lib64)/,/usr&,' |
			grep '^/usr/' | grep -vE '^/usr/share|/gconv/|lto1|lto-dump|gold|dwp'
		printf '%s\n' /bin /sbin /lib /lib64 /etc/ld.so.cache "$HEADERS"
		find "${HEADERS%/*}/usr" | grep -vP '/arch/(?!x86)'
	} | sed 's,^/,,' | tar -c -C / --no-recursion --ignore-failed-read -T - -f "$1"
}

# Earlier packages lifted the group's limit on locked memory.
build_earlier_package() {
	local tree=$BUILD/deb/earlier conffile=/etc/security/limits.d/softmu.conf

	mkdir -p "$tree"/{DEBIAN,"${conffile%/*}"}
	echo '@softmu - memlock unlimited' >"$tree$conffile"
	echo $conffile >"$tree/DEBIAN/conffiles"
	printf '%s\n' 'Package: softmu-dkms' 'Version: 0.0' 'Architecture: all' 'Maintainer: none' \
		'Description: earlier' >"$tree/DEBIAN/control"
	dpkg-deb --build "$tree" "$tree.pkg" >/dev/null
}

start_guest() {
	local root=${self%/*/*/*}

	set -e
	# shellcheck source=scripts/cache.sh
	. "$root/scripts/cache.sh"
	cache_entry dkms-udev fetch_dependencies
	DEPENDENCIES=$cache/dkms-udev
	HEADERS=$("$root/scripts/debian-kernel" bookworm)/headers
	BUILD=$(realpath "${BUILD:-$root/build}")
	export BUILD DEPENDENCIES HEADERS LC_ALL=C
	build_earlier_package
	pack_busy_files "$BUILD/deb/busy.tar"
	exec "$root/tools/mu-vm" --kernel bookworm --timeout "${SELFTEST_SECONDS:-3600}" -- "$self" guest
}

enter_copy() {
	local folder

	set -e
	rmmod softmu
	mkdir -p /run/copy/{changes,work,root}
	tar -xf "$BUILD/deb/busy.tar" -C /run/copy/changes
	mount -t overlay -o lowerdir=/,upperdir=/run/copy/changes,workdir=/run/copy/work \
		overlay /run/copy/root
	for folder in dev proc sys; do
		mount --rbind "/$folder" "/run/copy/root/$folder"
	done
	mount -t tmpfs -o mode=755 tmpfs /run/copy/root/run
	mkdir /run/copy/root/run/changes
	mount --bind /run/copy/changes /run/copy/root/run/changes
	# udevadm would otherwise do nothing in a chroot.
	export SYSTEMD_IGNORE_CHROOT=1 PATH=/usr/sbin:/usr/bin:/sbin:/bin
	exec chroot /run/copy/root "$self" copy
}

# Headers with which nothing builds.
add_broken_kernel() {
	mkdir -p "/lib/modules/$1/build/include"
	cp "$HEADERS/.config" "/lib/modules/$1/build"
}

prepare() {
	local release

	release=$(uname -r)
	# DKMS is to see none of the host's kernels.
	# shellcheck disable=SC2114 # Only in the copy.
	rm -rf /lib/modules /boot /var/lib/dkms
	mkdir -p /boot "/lib/modules/$release"
	touch "/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "/boot/config-$release"
	ln -s "$HEADERS" "/lib/modules/$release/build"
	# dpkg would read a file for each package of the host's. It only warns if they are gone.
	cp /var/lib/dpkg/status "$SCRATCH"
	mount -t tmpfs -o mode=755 tmpfs /var/lib/dpkg
	mkdir /var/lib/dpkg/{info,triggers,updates}
	cp "$SCRATCH/status" /var/lib/dpkg
	echo 1 >/var/lib/dpkg/info/format
	cat "$DEPENDENCIES"/*.tar | tar -xi --keep-directory-symlink -C /
	/lib/systemd/systemd-udevd --daemon 2>"$SCRATCH/udev.log"
}

run_dpkg() {
	dpkg --no-triggers --ignore-depends=dkms,udev "$@" 2>&1 | sed '/files list file for package/d'
	return "${PIPESTATUS[0]}"
}

dkms_builds() {
	add_broken_kernel 6.0.0-broken
	run_dpkg --install "$BUILD/deb/earlier.pkg"
	run_dpkg --install "$BUILD"/deb/!(*-dbgsym_*).deb | tee "$SCRATCH/install.log"
	expect_equal "${PIPESTATUS[0]}" 0
	dkms status softmu | grep -F "$(uname -r)" | grep -q ': installed' ||
		{ cat /var/lib/dkms/softmu/*/build/make.log; false; }
}

skips_a_failed_build() {
	grep -q "Skipping SoftMU's driver for Linux 6.0.0-broken: DKMS failed" "$SCRATCH/install.log"
	expect_equal "$(dpkg-query -W -f '${db:Status-Status}' softmu-dkms)" installed
}

# The packages of a kernel and of its headers run these hooks, and fail if one does.
skips_an_unsupported_kernel() {
	local hooks

	add_broken_kernel 4.19.0-old
	for hooks in /etc/kernel/{,header_}postinst.d; do
		run-parts --exit-on-error --regex dkms --arg 4.19.0-old "$hooks" >"$SCRATCH/hooks.log" 2>&1 ||
			{ cat "$SCRATCH/hooks.log"; false; }
		grep -q "Skipping SoftMU's driver for Linux 4.19.0-old: it needs" "$SCRATCH/hooks.log"
	done
}

loads_for_the_group() {
	[ ! -d "$MODULE" ]
	xargs modprobe </usr/lib/modules-load.d/softmu.conf
	[[ -d $MODULE && $(modinfo -n softmu) == */updates/dkms/softmu.ko ]]
	expect_equal "$(<"$MODULE/version")" "$(dpkg-query -W -f '${Version}' softmu-dkms)"
	expect_equal "$(<"$MODULE/parameters/gid")" "$(getent group softmu | cut -d: -f3)"
	udevadm settle
	expect_equal "$(stat -c '%a %U %G' /dev/softmu)" '660 root softmu'
}

# as USER COMMAND: through PAM, and with none of our environment.
as() {
	runuser --login "$1" --command "timeout 600 env $2"
}

serves_a_member() {
	useradd --create-home --groups softmu mu-member
	cp /usr/share/doc/libsoftmu-dev/examples/hello.c "$ROOT/selftests/support/programs/sum.c" \
		~mu-member
	# shellcheck disable=SC2016
	as mu-member 'cc hello.c -o hello $(pkg-config --cflags --libs pami)'
	as mu-member 'SOFTMU_BACKING=driver mu-run -n 2 ./hello'
	as mu-member 'mpicc.softmu sum.c -o sum'
	expect_equal "$(as mu-member 'SOFTMU_BACKING=driver mu-run -n 3 ./sum')" 'SoftMU 3'
	as mu-member 'mu-stat info --json' | grep -q '"backing": *"driver"'
}

refuses_an_outsider() {
	useradd --create-home mu-outsider
	cp ~mu-member/sum ~mu-outsider
	expect_status 1 as mu-outsider 'SOFTMU_BACKING=driver mu-stat info' >"$SCRATCH/refusal" 2>&1
	grep 'forbidden to this user' "$SCRATCH/refusal"
	as mu-outsider 'mu-stat info --json' | grep -q '"backing": *"embedded"'
	expect_equal "$(as mu-outsider 'mu-run -n 3 ./sum')" 'SoftMU 3'
}

leaves_limits_alone() {
	[ ! -e /etc/security/limits.d/softmu.conf ]
	expect_equal "$(as mu-member 'bash -c "ulimit -l"')" "$(as mu-outsider 'bash -c "ulimit -l"')"
}

purging_leaves_nothing() {
	rmmod softmu
	run_dpkg --purge softmu-{dkms,tools} libsoftmu-{dev,mpi,plugins} libpami1
	expect_equal "$(dkms status softmu)" ''
	expect_equal "$(find /run/changes/{etc,usr} -name '*softmu*' -o -name '*pami*')" ''
}

# What follows would wreck a real machine.
case ${1-},${MU_VM_MODULE:+inside} in
,) start_guest ;;
guest,inside) enter_copy ;;
copy,inside) mountpoint -q /run/changes || exit ;;
*) echo "dkms.sh takes no arguments, and starts its own guest" >&2 && exit 2 ;;
esac

# shellcheck source=selftests/support/tap.sh
. "${self%/*}/../support/tap.sh"
tap_test "dkms and udev are set up" prepare
tap_test "the packages install, and DKMS builds the module" dkms_builds
tap_test "a kernel for which the build fails is skipped with a message" skips_a_failed_build
tap_test "an unsupported kernel installs, with a message" skips_an_unsupported_kernel
tap_test "the module loads, and udev gives the device to the group" loads_for_the_group
tap_test "a member of the group builds programs, and runs them on the driver" serves_a_member
tap_test "another user is refused the driver, and runs without it" refuses_an_outsider
tap_test "members have the usual locked-memory limit, even after an upgrade" leaves_limits_alone
tap_test "purging leaves nothing behind" purging_leaves_nothing
tap_done
