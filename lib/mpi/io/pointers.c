// SPDX-License-Identifier: MIT
/* Setting views, and moving the individual and the shared file pointer. */
#include "lib/mpi/coll/collective.h"
#include "lib/mpi/io/file.h"
#include "lib/mpi/progress/progress.h"

/* A view of larger pieces, on average, would gain less by sieving than the locks cost. */
#define MAX_SIEVED_PIECE_BYTES (64 << 10)

static int modify_shared(struct file *file, pami_atomic_t operation, MPI_Offset value,
			 MPI_Offset *old, const char *call)
{
	struct vci *vci = file->comm->vci;
	struct request request;
	pami_rmw_t rmw = {
		.dest = comm_endpoint(file->comm, 0),
		.cookie = &request,
		.done_fn = request_pami_done,
		.local = old,
		.remote = file->shared_position,
		.value = &value,
		.operation = operation,
		.type = PAMI_TYPE_SIGNED_LONG_LONG,
	};
	int err;

	request_init(&request, file->comm, REQUEST_FILE);
	vci_enter(vci);
	err = pami_code(PAMI_Rmw(vci->context, &rmw));
	vci_leave(vci);
	return err ?: wait_for_status(&request, NULL, call);
}

int file_advance_shared(struct file *file, MPI_Offset etypes, MPI_Offset *old, const char *call)
{
	return modify_shared(file, PAMI_ATOMIC_FETCH_ADD, etypes, old, call);
}

/* Rank 0 calls this between two agreements. */
static int set_shared(struct file *file, MPI_Offset position, const char *call)
{
	return modify_shared(file, PAMI_ATOMIC_SET, position, NULL, call);
}

/* The last rank has the total. */
int file_advance_ordered(struct file *file, int err, MPI_Offset etypes, MPI_Offset *old,
			 const char *name)
{
	struct io_call call = file_begin_call(file, false, name);
	MPI_Offset through_us = 0, first = 0;
	pami_collective_t scan = { .xfer_scan = { (char *)&etypes, PAMI_TYPE_UNSIGNED_LONG_LONG, 1,
						  (char *)&through_us, PAMI_TYPE_UNSIGNED_LONG_LONG,
						  1, PAMI_DATA_SUM, NULL, false } };
	int64_t shared[2];

	schedule_collective(io_schedule(&call), PAMI_XFER_SCAN, &scan);
	err = io_agree(&call, err);
	if (err)
		return err;
	if (file->comm->rank == file->comm->size - 1)
		err = file_advance_shared(file, through_us, &first, name);
	shared[0] = first;
	err = io_agree_on(&call, err, shared, 1);
	*old = (MPI_Offset)((uint64_t)shared[0] + through_us - etypes);
	return err;
}

static int seek_from(struct file *file, MPI_Offset current, MPI_Offset offset, int whence,
		     MPI_Offset *position)
{
	MPI_Offset base = whence == MPI_SEEK_CUR ? current : 0;
	int err = whence == MPI_SEEK_END ? posix_get_size(&file->posix, &base) : MPI_SUCCESS;

	if (err)
		return err;
	if (whence == MPI_SEEK_END)
		base = view_end_of_file(&file->view, base);
	else if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR)
		return fail(MPI_ERR_ARG, "whence is %d", whence);
	if (__builtin_add_overflow(base, offset, position) || *position < 0)
		return fail(MPI_ERR_ARG, "offset is %lld, from position %lld in \"%s\"", offset,
			    base, file->posix.name);
	return MPI_SUCCESS;
}

int file_seek(struct file *file, MPI_Offset offset, int whence)
{
	MPI_Offset position;
	int err = check_seekable(file) ?:
		  seek_from(file, READ_ONCE(file->position), offset, whence, &position);

	if (!err)
		WRITE_ONCE(file->position, position);
	return err;
}

int file_seek_shared(struct file *file, MPI_Offset offset, int whence, const char *name)
{
	struct io_call call = file_begin_call(file, whence == MPI_SEEK_END, name);
	int err = io_agree_same(&call, check_seekable(file), offset, "offset");
	MPI_Offset position;

	if (err)
		return err;
	if (!file->comm->rank)
		err = file_advance_shared(file, 0, &position, name) ?:
		      seek_from(file, position, offset, whence, &position) ?:
		      set_shared(file, position, name);
	return io_agree_same(&call, err, whence, "whence");
}

int file_byte_offset(const struct file *file, MPI_Offset position, MPI_Offset *disp)
{
	uint64_t at;
	int err = view_locate(&file->view, position, !!file->view.stored->size, &at);

	if (!err)
		*disp = (MPI_Offset)view_offset_of(&file->view, at);
	return err;
}

/* The barrier lets every rank's accesses move the shared pointer first. */
static int find_current_disp(struct file *file, struct io_call *call, MPI_Offset *disp)
{
	MPI_Offset position;

	return io_agree(call, MPI_SUCCESS) ?: file_advance_shared(file, 0, &position, call->name) ?:
	       file_byte_offset(file, position, disp);
}

int file_set_view(struct file *file, MPI_Offset disp, struct datatype *etype,
		  struct datatype *filetype, const char *name, struct info *info,
		  const char *call_name)
{
	struct io_call call = file_begin_call(file, true, call_name);
	enum { HAS_SMALL_PIECES, HAS_INFO, NR_FACTS };
	const struct datarep *datarep = NULL;
	int64_t facts[NR_FACTS + 1];
	struct view view = { 0 };
	MPI_Offset current = disp;
	int err = file->amode & MPI_MODE_SEQUENTIAL ? find_current_disp(file, &call, &current) :
						      MPI_SUCCESS;

	err = err ?: datarep_find(name, &datarep) ?:
	      view_create(&view, disp == MPI_DISPLACEMENT_CURRENT ? current : disp, etype, filetype,
			  datarep);
	facts[HAS_SMALL_PIECES] = view.piece_bytes < MAX_SIEVED_PIECE_BYTES;
	facts[HAS_INFO] = !!info;
	err = io_agree_on(&call, err, facts, NR_FACTS) ?:
	      (facts[HAS_INFO] ? file_apply_hints(file, info, &call) : MPI_SUCCESS);
	view_free(err ? &view : &file->view);
	if (err)
		return err;
	file->view = view;
	file->position = 0;
	if (facts[HAS_SMALL_PIECES])
		file_want_sieving(file);
	return io_agree(&call, file->comm->rank ? MPI_SUCCESS : set_shared(file, 0, call_name));
}

static struct datatype *give(struct datatype *type)
{
	if (!type->predefined)
		object_get_user(&type->object);
	return type;
}

void file_get_view(const struct file *file, MPI_Offset *disp, struct datatype **etype,
		   struct datatype **filetype, char *datarep)
{
	const struct view *view = &file->view;

	*disp = view->displacement;
	*etype = give(view->etype);
	*filetype = give(view->filetype);
	memcpy(datarep, view->datarep->name, strlen(view->datarep->name) + 1);
}

int file_type_extent(const struct file *file, struct datatype *type, MPI_Count *extent)
{
	struct datatype *stored;
	int err = datarep_stored_type(file->view.datarep, type, &stored);

	if (err)
		return err;
	*extent = stored->extent;
	datatype_put(stored);
	return MPI_SUCCESS;
}
