#!/bin/bash
# SPDX-License-Identifier: MIT
# Command lines from the MPI standard, Hydra and Open MPI.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

MU_RUN=$BUILD/bin/mpiexec

cat >tell <<'END'
#!/bin/bash
appnum=$(pmi cmd=get_appnum)
echo "$PMI_RANK/$PMI_SIZE:${appnum##*=}:$*"
END
chmod +x tell

several_programs() {
	for name in mpiexec mpirun mu-run; do
		MU_RUN=$BUILD/bin/$name job 0 -n 1 ./tell a : -np 2 ./tell b -n : -n 1 -- ./tell
		printed "0/4:0:a 1/4:1:b -n 2/4:1:b -n 3/4:2:"
	done
	job 0 ./tell a : ./tell b
	printed "0/2:0:a 1/2:1:b"
	job 0 -- ./tell a : b : -n 1 ./tell c
	printed "0/2:0:a : b 1/2:1:c"
	job 127 -n 1 sleep 100 : -n 1 no-such-program
	said "mu-run: cannot run no-such-program: No such file or directory"
}

counts() {
	for count in "-ppn 2" "-N 2" "--npernode 2" "-c 2" "-ppn 1 -n 2" "-ppn 1 --fake-nodes 2"; do
		# shellcheck disable=SC2086
		job 0 $count ./tell
		printed "0/2:0: 1/2:0:"
	done
	SLURM_NTASKS=2 job 0 ./tell
	printed "0/2:0: 1/2:0:"
	job 0 ./tell
	printed "0/1:0:"
}

config_file() {
	printf '\xef\xbb\xbf# two programs\r\n-genv A 1\r\n\r\n-n 2 \\\r\n  ./tell "a  b" x#y # c\r\n' >config
	printf %s "-n 1 sh -c 'echo A=\$A' : -n 1 ./tell \$(id)" >>config
	for option in -configfile --app; do
		job 0 "$option" config
		printed '0/4:0:a  b x#y 1/4:0:a  b x#y 3/4:2:$(id) A=1'
	done
	job 0 -configfile <(printf '%s\n' '-n 2 echo a :' 'echo b')
	printed "a a b"
	refused "either in config or on the command line" -configfile config echo hello
	refused "--app may be given only once" -configfile config --app config
	refused "cannot read missing" -configfile missing
	refused "cannot read ." -configfile .
	echo '# nothing' >config
	refused "no program" -configfile config
	echo '-configfile config' >config
	refused "config:1: a file of options cannot name another" -configfile config
	printf '\n-n 1 echo "hello\n' >config
	refused 'config:2: the quote " is not closed' -configfile config
}

folders() {
	mkdir -p "one place" other tools
	printf '#!/bin/sh\necho $PMI_RANK:$(basename "$(pwd -P)")\n' >tools/true
	chmod +x tools/true
	job 0 -wdir "one place" -path "/none:$PWD/tools" true : -wd other ../tools/true : true
	printed "0:one place 1:other"
	job 0 -gwdir other printenv PWD : printenv PWD
	printed "$(realpath other) $(realpath other)"
	refused "cannot run in 'missing': No such file" -wdir missing echo hello
	refused "cannot run in 'tell': Not a directory" -wdir tell echo hello
}

variables() {
	local show=(sh -c 'echo "$PMI_RANK:$A,$B,$C"')

	export A=a B=b
	job 0 -env A 1 -genv B 2 -x C=3=4 "${show[@]}" : -env B=5 "${show[@]}" : -x A= "${show[@]}"
	printed "0:1,2,3=4 1:a,5,3=4 2:,2,3=4"
	job 0 -genv C '$(id) -n' -x A -genvall -envall "${show[@]}"
	printed '0:a,b,$(id) -n'
	job 0 -genvlist C,B "${show[@]}" : -envlist A "${show[@]}" : -envnone -env C 1 "${show[@]}"
	printed "0:,b, 1:a,, 2:,,1"
	job 0 -genvnone -x 'A*' "${show[@]}"
	printed "0:a,,"
}

harmless_options() {
	job 0 --oversubscribe --allow-run-as-root --mca btl self,vader -mca pml ob1 -launcher fork \
		--mca mpi_yield_when_idle 1 -np 2 printenv SOFTMU_YIELD
	printed "1 1"
	said
}

time_limit() {
	MPIEXEC_TIMEOUT=1 job 124 -n 2 sleep 100
	said "mu-run: ending the job at its time limit of 1 s"
	MPIEXEC_TIMEOUT=1000 job 124 --timeout 0.1 sleep 100
	for limit in -1 0 "" 100h; do
		MPIEXEC_TIMEOUT=$limit job 0 sleep 0.05
	done
	MPIEXEC_TIMEOUT=soon refused "MPIEXEC_TIMEOUT takes a time" echo hello
}

mistakes() {
	refused "no program"
	refused "no program" -n 1 echo hello : -n 1
	refused "a colon needs a program on each side" echo hello :
	refused "a colon needs a program on each side" -n 1 : echo hello
	refused "-env needs a name and a value" -env A
	refused "not '-n'" -x -n 2 echo hello
	refused "-soft is an option of another launcher" -soft 1:4 echo hello
	refused "--mca no_such is a parameter of Open MPI" --mca no_such 1 echo hello
	refused "at most 65536 tasks" -n 65536 echo hello : echo hello
}

# Random words must never make a success of a job that has not run.
no_empty_success() {
	local words=(-n 2 -np -host -hosts localhost -hostfile -f -ppn -l -x A -env -genv : -- -wdir .
		-he -ho -hx --h= -ver - -configfile /dev/null --bind-to none --timeout -envnone '')
	local line status

	RANDOM=${SELFTEST_SEED:-$$}
	for _ in {1..150}; do
		line=()
		while ((RANDOM % 4)); do line+=("${words[RANDOM % ${#words[@]}]}"); done
		status=0
		mu_run "${line[@]}" echo has run >out 2>err || status=$?
		# The mock of Hydra prints the program's arguments too.
		[[ $status =~ ^(2|126|127)$ ]] || { [ "$status" = 0 ] && grep -q 'has run' out; } ||
			{ echo "status $status: ${line[*]@Q}" && false; }
	done
}

tap_test "several programs, and their numbers" several_programs
tap_test "other ways to count tasks" counts
tap_test "-configfile" config_file
tap_test "-wdir and -path" folders
tap_test "variables" variables
tap_test "options that change nothing on one node" harmless_options
tap_test "the time limit" time_limit
tap_test "mistakes" mistakes
tap_test "no command line succeeds without its job" no_empty_success
tap_done
