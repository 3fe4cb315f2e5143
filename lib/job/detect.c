// SPDX-License-Identifier: MIT
#include "lib/job/detect.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/job/pmi.h"
#include "lib/job/pmi_line.h"
#include "lib/job/pmix/client.h"
#include "lib/util/base.h"
#include "lib/util/environment.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"
#include "lib/util/plugin.h"

/* PMI_FD's value once a task has taken its PMI or PMIx connection. To MPICH too: no launcher. */
#define PMI_FD_TAKEN "-1"

#define USE_OURS "start the program with mu-run -n N or mpiexec.hydra -n N"

/*
 * Variables that reveal a launcher that we could not talk to; the first that is set decides. An MPI
 * launcher comes before Slurm, which may have started its daemons. SLURM_NTASKS is not listed,
 * because a batch script has it too.
 */
static const struct launcher_hint {
	const char *variable;
	bool counts_tasks;
	const char *fix;
} launcher_hints[] = {
	{ "OMPI_COMM_WORLD_SIZE", true, USE_OURS },
	{ "MV2_COMM_WORLD_SIZE", true, USE_OURS },
	{ "JSM_NAMESPACE_SIZE", true, USE_OURS },
	{ "PMI_SIZE", true, USE_OURS },
	{ "SLURM_STEP_NUM_TASKS", true, "use srun --mpi=pmix or srun --mpi=pmi2, or " USE_OURS },
	{ "PMIX_RANK", false, USE_OURS },
	{ "PALS_RANKID", false, USE_OURS },
	{ "ALPS_APP_PE", false, USE_OURS },
};

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static const struct launcher_hint *find_hint(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(launcher_hints); i++)
		if (variable(launcher_hints[i].variable))
			return &launcher_hints[i];
	return NULL;
}

static bool says_one_task(const struct launcher_hint *hint)
{
	return hint && hint->counts_tasks && strcmp(variable(hint->variable) ?: "", "1") == 0;
}

static int check_alone(void)
{
	const struct launcher_hint *hint = find_hint();

	if (!hint || says_one_task(hint))
		return 0;
	return fail(-ENOTCONN,
		    "the launcher (%s=%s) offers neither PMI-1 nor PMIx, so tasks cannot meet: %s",
		    hint->variable, variable(hint->variable), hint->fix);
}

static int mark_taken(void)
{
	if (!environment_put("PMI_FD=" PMI_FD_TAKEN))
		return fail(-ENOMEM, "no memory to update PMI_FD");
	return 0;
}

static int load_pmix(const struct launcher_client **client)
{
	*client = plugin_open("pmix", "softmu_pmix");
	if (*client && (*client)->abi_version == CLIENT_ABI_VERSION)
		return 0;
	if (*client)
		error_record("the pmix plug-in is from another version of SoftMU");
	*client = NULL;
	return fail(-ENOTCONN, "the launcher speaks PMIx, but %s; %s", error_text(),
		    "build SoftMU where pkg-config finds pmix, use srun --mpi=pmi2, or " USE_OURS);
}

static int connect_pmix(const struct launcher_ops **ops, struct job *job)
{
	const struct launcher_client *client = NULL;
	int err = mark_taken() ?: load_pmix(&client) ?: client->connect(error_record, job);

	if (!err)
		*ops = &client->ops;
	/* Others would wait for us, so we must not finalize: then our exit ends the job. */
	if (!err || !says_one_task(find_hint()))
		return err;
	/* A job of one task can do without its launcher. */
	if (client)
		client->ops.finalize();
	return 0;
}

/* PMI_FD may have outlived its descriptor, whose number may now belong to another file. */
static bool may_lead_to_launcher(int fd)
{
	struct sockaddr_storage address;
	socklen_t address_size = sizeof(address);
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	/* A descriptor that was inherited through exec cannot be close-on-exec. */
	if (fcntl(fd, F_GETFD) != 0 || getpeername(fd, (struct sockaddr *)&address, &address_size))
		return false;
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) || peer.pid != getpid();
}

static int adopt_descriptor(int *connection, struct job *job, const char *number)
{
	const char *rank_text = variable("PMI_RANK"), *size_text = variable("PMI_SIZE");
	int fd, rank, size;

	if (!pmi_parse_int(rank_text, &rank) || !pmi_parse_int(size_text, &size) || rank < 0 ||
	    rank >= size)
		return fail(-EINVAL, "PMI_FD is set, but PMI_RANK=%s and PMI_SIZE=%s name no task",
			    rank_text ?: "", size_text ?: "");
	if (!pmi_parse_int(number, &fd) || !may_lead_to_launcher(fd)) {
		if (size == 1)
			return 0;
		return fail(-EBADF, "PMI_FD=%s does not lead to the launcher: %s", number,
			    "a wrapper must leave it open; to run alone, set PMI_FD=" PMI_FD_TAKEN);
	}
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	*connection = fd;
	*job = (struct job){ .task = rank, .nr_tasks = size };
	return 0;
}

static int connect_to_any(const struct addrinfo *address)
{
	int err = -EHOSTUNREACH;

	for (; address; address = address->ai_next) {
		int fd = fd_above_stdio(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));

		if (fd >= 0 &&
		    !TEMP_FAILURE_RETRY(connect(fd, address->ai_addr, address->ai_addrlen)))
			return fd;
		err = -errno;
		if (fd >= 0)
			close(fd);
	}
	return err;
}

static int connect_to_port(int *connection, struct job *job, const char *host_and_port)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(host_and_port, ':');
	struct addrinfo *addresses;
	char host[NI_MAXHOST];
	int id, fd, err;

	if (!colon || !pmi_parse_int(variable("PMI_ID"), &id))
		return fail(-EINVAL, "PMI_PORT=%s must be HOST:PORT and come with PMI_ID",
			    host_and_port);
	snprintf(host, sizeof(host), "%.*s", (int)(colon - host_and_port), host_and_port);
	err = getaddrinfo(host, colon + 1, &hints, &addresses);
	if (err)
		return fail(-EHOSTUNREACH, "PMI_PORT=%s: %s", host_and_port, gai_strerror(err));
	fd = connect_to_any(addresses);
	freeaddrinfo(addresses);
	if (fd < 0)
		return fail(fd, "cannot reach the launcher at PMI_PORT=%s: %s", host_and_port,
			    strerror(-fd));
	*connection = fd;
	return pmi_introduce(fd, id, job);
}

int launcher_connect(const struct launcher_ops **ops, struct job *job)
{
	const char *number = variable("PMI_FD"), *port = variable("PMI_PORT");
	int fd = -1, err;

	*ops = NULL;
	*job = (struct job){ .task = 0, .nr_tasks = 1 };
	if (!number && !port)
		return variable("PMIX_NAMESPACE") ? connect_pmix(ops, job) : check_alone();
	if (number && strcmp(number, PMI_FD_TAKEN) == 0)
		return 0;

	err = number ? adopt_descriptor(&fd, job, number) : connect_to_port(&fd, job, port);
	err = err ?: mark_taken();
	if (err || fd < 0)
		return err;
	err = pmi_init(fd);
	if (!err)
		*ops = &pmi_ops;
	return err;
}
