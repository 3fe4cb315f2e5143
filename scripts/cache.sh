# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced: a per-user cache of Debian packages that are unpacked but never installed.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/softmu
apt_options=(-o APT::Sandbox::User="$(id -un)")

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# cache_entry NAME FILL...: unless $cache/NAME exists, runs FILL... in an empty folder that then
# takes that name. So an entry is whole or absent, whoever else runs and wherever we are stopped.
cache_entry() {
	local entry=$cache/$1

	shift
	[ -d "$entry" ] && return
	mkdir -p "$cache"
	(
		flock 9
		[ -d "$entry" ] && exit
		rm -rf "$entry.part"
		mkdir "$entry.part"
		cd "$entry.part" || exit
		"$@" >&2
		mv "$entry.part" "$entry"
	) 9>"$entry.lock"
}

# Fetches packages into the current folder.
download() {
	command -v apt-get >/dev/null ||
		die "needs Debian's $*: copy $cache from a Debian 12 machine, or use a container"
	echo "Fetching $* into $cache (nothing is installed)"
	apt-get -qq "${apt_options[@]}" download "$@" ||
		die "cannot fetch $*: try 'sudo apt-get update'"
}

# Unpacks the kernel's source into the current folder, with the arguments as tar's options.
unpack_linux_source() {
	local package=linux-source-6.12

	download $package
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/$package.tar.xz | xz -dc -T0 | tar -x "$@"
	rm ./*.deb
}
