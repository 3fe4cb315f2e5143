// SPDX-License-Identifier: MIT
// What of MPICH's C++ library depends on our hooks. cxx_native.sh runs it.
#include <cstdio>
#include <cstdlib>
#include <mpi.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

static int handled, deleted;

static void fail(const char *condition)
{
	std::printf("failed: %s\n", condition);
	std::exit(1);
}

static void keep_first(const void *in, void *inout, int length, const MPI::Datatype &type)
{
	CHECK(type == MPI::INT);
	for (int i = 0; i < length; i++)
		static_cast<int *>(inout)[i] = static_cast<const int *>(in)[i];
}

static void operation(const MPI::Intracomm &comm)
{
	int own[] = { comm.Get_rank() + 5, comm.Get_rank() + 6 }, first[2] = {};
	MPI::Op op;

	op.Init(keep_first, false);
	comm.Allreduce(own, first, 2, MPI::INT, op);
	CHECK(first[0] == 5 && first[1] == 6);
	op.Free();
}

static void send_to_nobody(const MPI::Comm &comm)
{
	comm.Send(&handled, 1, MPI::INT, comm.Get_size(), 0);
}

static void count_error(MPI::Comm &comm, int *code, ...)
{
	CHECK(comm.Get_size() == MPI::COMM_WORLD.Get_size());
	handled += MPI::Get_error_class(*code) == MPI::ERR_RANK;
}

static void throw_class(MPI::Comm &, int *code, ...)
{
	throw MPI::Get_error_class(*code);
}

static void count_window_error(MPI::Win &win, int *code, ...)
{
	CHECK(win.Get_group().Get_size() == MPI::COMM_WORLD.Get_size());
	handled += *code == MPI::ERR_ARG;
}

template <class Object> static void give_handler(Object &object, MPI::Errhandler handler)
{
	object.Set_errhandler(handler);
	handler.Free();
}

static void handlers(MPI::Intracomm &comm)
{
	MPI::Win win = MPI::Win::Create(&deleted, sizeof(deleted), 1, MPI::INFO_NULL, comm);

	give_handler(comm, MPI::Comm::Create_errhandler(count_error));
	send_to_nobody(comm);
	CHECK(handled == 1);
	give_handler(win, MPI::Win::Create_errhandler(count_window_error));
	win.Call_errhandler(MPI::ERR_ARG);
	CHECK(handled == 2);
	win.Free();
}

static void exceptions(MPI::Intracomm &comm)
{
	int caught = 0;

	comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
	try {
		send_to_nobody(comm);
	} catch (MPI::Exception &exception) {
		caught += exception.Get_error_class() == MPI::ERR_RANK;
	}
	// This one passes through the library's frames.
	give_handler(comm, MPI::Comm::Create_errhandler(throw_class));
	try {
		send_to_nobody(comm);
	} catch (int error_class) {
		caught += error_class == MPI::ERR_RANK;
	}
	CHECK(caught == 2);
	comm.Barrier();
}

static int copy_next(const MPI::Comm &, int, void *, void *in, void *out, bool &flag)
{
	*static_cast<char **>(out) = static_cast<char *>(in) + 1;
	flag = true;
	return MPI::SUCCESS;
}

static int note_deletion(MPI::Comm &, int, void *value, void *)
{
	deleted = *static_cast<unsigned char *>(value);
	return MPI::SUCCESS;
}

static void attributes(MPI::Intracomm &comm)
{
	int key = MPI::Comm::Create_keyval(copy_next, note_deletion, nullptr);

	comm.Set_attr(key, "ab");
	comm.Dup().Free();
	CHECK(deleted == 'b');
	MPI::Comm::Free_keyval(key);
}

int main()
{
	char library[MPI_MAX_LIBRARY_VERSION_STRING];
	int length;

	MPI::Init();
	MPI::Intracomm comm = MPI::COMM_WORLD.Dup();

	operation(comm);
	handlers(comm);
	exceptions(comm);
	attributes(comm);
	MPI_Get_library_version(library, &length);
	if (!comm.Get_rank())
		std::printf("%.6s\n", library);
	comm.Free();
	MPI::Finalize();
}
