/* SPDX-License-Identifier: MIT */
/* The text of --help. The shell's completion reads the options from it. */
#ifndef MU_RUN_HELP_H
#define MU_RUN_HELP_H

static const char help[] =
	"Usage: mu-run -n N [OPTION]... [--] PROGRAM [ARGUMENT]... [: -n N ... PROGRAM ...]...\n"
	"Run N tasks of each PROGRAM on this machine, as one job. Also called mpiexec and mpirun.\n"
	"\n"
	"For one program:\n"
	"  -n, -np N          the number of tasks\n"
	"  -wdir FOLDER       where they run\n"
	"  -path FOLDERS      where to look for PROGRAM first\n"
	"  -env NAME=VALUE    set a variable; NAME and VALUE may be two words\n"
	"  -host HOSTS        where they run, as in a,b:4\n"
	"\n"
	"For the job:\n"
	"  -genv, -x NAME=VALUE  set a variable\n"
	"  -configfile FILE   read options and programs, one program to a line\n"
	"  -hosts HOSTS       if one is not this machine, Hydra runs the job\n"
	"  -f, -hostfile, -machinefile FILE  the same, from a file\n"
	"  -ppn N             the tasks on each host\n"
	"  --bind auto|none   auto, the default, gives each task its own cores if they fit\n"
	"  --bind-to OBJECT   none, hwthread, core, l3cache, numa or socket\n"
	"  --map-by OBJECT    deal the tasks to these in turn; OBJECT:PE=N gives each N cores\n"
	"  --report-bindings  say which CPUs each task gets\n"
	"  --fake-nodes K     deal the tasks in blocks to K nodes, which talk over loopback;\n"
	"                     K:cyclic deals them round-robin\n"
	"  -l                 label each line of output with its task\n"
	"  --keep-going       when a task fails, let the others run on\n"
	"  --timeout SECONDS  end the job after this time\n"
	"  --grace SECONDS    the time for tasks that catch a signal to end; 30 by default\n"
	"  --mpi              run programs that were linked with MPICH on SoftMU's MPI,\n"
	"                     as mpiexec and mpirun do anyway\n"
	"  --no-mpi           leave each program on the library that it was linked with\n"
	"  -h, --help         show this text\n"
	"  --version          show the version\n"
	"\n"
	"The manual has the other options of Hydra and Open MPI that are understood.\n"
	"Task 0 gets standard input. The exit status is that of the first task to fail.\n";

#endif
