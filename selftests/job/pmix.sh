#!/bin/bash
# SPDX-License-Identifier: MIT
# job.h through PMIx, under Open MPI's mpirun.
# shellcheck disable=SC2016 # The inner shell expands its own variables.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/openmpi.sh
. "$ROOT/selftests/support/openmpi.sh"

collective=("$BUILD/selftests/job/collective" --job-body)
nodes=("$BUILD/selftests/job/nodes" --job-body)

# libpmix leaks a few bytes of its own.
echo leak:libpmix.so >"$SCRATCH/leaks"
export LSAN_OPTIONS=suppressions=$SCRATCH/leaks:print_suppressions=0

# In place of ssh: each "host" gets a daemon of its own on this machine, under its own name.
cat >"$SCRATCH/agent" <<'EOF'
#!/bin/sh
host=$1
shift
exec unshare -u sh -c "hostname $host && $*"
EOF
chmod +x "$SCRATCH/agent"

# on_two_nodes STORE BODY: libpmix's stores differ in what they can find.
on_two_nodes() {
	[ "$1" = default ] || export PMIX_MCA_gds=$1
	EXPECT_NODES=01010 mpirun --mca plm_rsh_agent "$SCRATCH/agent" \
		--mca oob_tcp_if_include lo --mca rtc ^hwloc --host 127.0.0.2:3,127.0.0.3:3 \
		--map-by node -n 5 "${nodes[@]}" "$2"
}

halo() {
	mpirun -n 3 "$BUILD/examples/halo" --size 30 >"$SCRATCH/out"
	grep -q ' 3 tasks' "$SCRATCH/out"
	grep -q ': correct$' "$SCRATCH/out"
}

failure_ends_the_job() {
	expect_status 3 mpirun --mca odls_base_sigkill_timeout 0 --quiet -n 3 \
		"${collective[@]}" task_1_exits_3
}

# with_fault NR_TASKS BODY: standard input has C that stands in for a function of libpmix.
with_fault() {
	cc -shared -fPIC -D_GNU_SOURCE -include dlfcn.h -include stdlib.h -include string.h \
		-x c -o "$SCRATCH/fault.so" -
	mpirun -n "$1" env LD_PRELOAD="$SCRATCH/fault.so" \
		ASAN_OPTIONS="${ASAN_OPTIONS-}:verify_asan_link_order=0" "${collective[@]}" "$2"
}

# lose_ballot RANK
lose_ballot() {
	with_fault 3 a_lost_ballot_fails_one_agreement <<-EOF
		int PMIx_Put(unsigned char scope, const char *key, void *value)
		{
			typeof(PMIx_Put) *real = dlsym(dlopen("libpmix.so.2", RTLD_NOW), __func__);

			if (!strcmp(key, "softmu-0") && atoi(getenv("PMIX_RANK")) == $1)
				return -1;
			return real(scope, key, value);
		}
	EOF
}

# mpirun fails a job whose task has connected, and exits without finalizing.
lone_task_without_its_size() {
	with_fault 1 alone <<-EOF
		int PMIx_Get(void *owner, const char *key, void *info, size_t count, void *value)
		{
			typeof(PMIx_Get) *real = dlsym(dlopen("libpmix.so.2", RTLD_NOW), __func__);

			return strcmp(key, "pmix.job.size") ? real(owner, key, info, count, value) : -1;
		}
	EOF
}

without_the_plugin() {
	local halo=("$SCRATCH/examples/halo" --size 9)

	mkdir "$SCRATCH/lib" "$SCRATCH/examples"
	cp "$BUILD/lib/libpami.so.1" "$SCRATCH/lib"
	cp "$BUILD/examples/halo" "$SCRATCH/examples"
	expect_equal "$(ldd "${halo[0]}" | grep -c libpmix || :)" 0
	export PMIX_NAMESPACE=job PMIX_RANK=0
	OMPI_COMM_WORLD_SIZE=1 "${halo[@]}" >/dev/null
	OMPI_COMM_WORLD_SIZE=2 expect_status 1 "${halo[@]}" 2>"$SCRATCH/err"
	grep -q 'lib/softmu/pmix.so: .*pkg-config finds pmix.*mu-run -n' "$SCRATCH/err"
}

tap_test "a missing plug-in is an error that names the fix" without_the_plugin
if [ ! -e "$BUILD/lib/softmu/pmix.so" ]; then
	tap_skip mpirun "SoftMU was built without PMIx"
elif ! command -v mpirun.openmpi >/dev/null; then
	tap_skip mpirun "Open MPI is not installed"
elif ! unshare -rnu true 2>/dev/null; then
	tap_skip mpirun "cannot create user namespaces"
else
	for name in agree one_task_cannot_take_the_file a_program_started_by_a_task_is_alone; do
		tap_test "$name" mpirun -n 3 "${collective[@]}" $name
	done
	tap_test "a job of one" mpirun -n 1 "${collective[@]}" alone
	tap_test "a lone task goes on after a failed connection" lone_task_without_its_size
	tap_test "task 0 cannot cast its ballot" lose_ballot 0
	tap_test "task 2 cannot cast its ballot" lose_ballot 2
	tap_test "a nonzero exit ends the job" failure_ends_the_job
	for name in everything look_ups_race_with_the_exit a_card_outlives_its_task; do
		tap_test "two nodes: $name" on_two_nodes default $name
	done
	tap_test "two nodes, no shared store" on_two_nodes hash everything
	tap_test "halo" halo
fi
tap_done
