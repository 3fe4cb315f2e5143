# SPDX-License-Identifier: MIT
"""The kinds that an argument can have in mpi.api, and what each is in C."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    c_type: str  # of an input; {0} stands for the operand
    large_type: str = ""  # in the _c form, if that differs
    out_type: str = ""  # of an output, unless that is a pointer to c_type
    check: str = ""  # of an input; {0} stands for its name
    # An object is found by NAME_find() and given by NAME_handle(), which the ABI provides.
    object: str = ""
    tag: str = ""  # of its struct, unless that is the same word
    find: str = ""  # in place of NAME_find
    error: str = ""  # the class and the noun for a handle that names no object
    # A buffer and the arguments that are its operands become one struct data or struct blocks.
    form: str = ""
    # An ABI whose numbers are not the core's provides NAME_from() and NAME_to() for this kind.
    numbers: str = ""

    @property
    def nr_operands(self) -> int:
        if self.form:
            return 3 if self.form in ("BLOCKS_VARIED", "BLOCKS_TYPED") else 2
        return int("{0}" in self.c_type)


def comm(check: str = "", find: str = "") -> Kind:
    return Kind("MPI_Comm", object="comm", check=check, find=find,
                error='MPI_ERR_COMM, "communicator"')


def buffer(form: str = "") -> Kind:
    return Kind("const void *", out_type="void *", form=form)


# Each has special values, which are the same in the core as in MPICH's ABI.
NUMBERED = ("rank assertion thread_level comparison combiner order distribution darg typeclass "
            "topology lock_type split_type amode whence").split()

KINDS = {name: Kind("int", numbers=name) for name in NUMBERED} | {
    "int": Kind("int"),
    "logical": Kind("int"),
    "keyval": Kind("int"),
    "weight": Kind("int"),
    "errorcode": Kind("int", numbers="code"),
    "length": Kind("int", check="check_length({0})"),
    "dest": Kind("int", check='check_dest(comm, {0}, "{0}")', numbers="rank"),
    "source": Kind("int", check='check_source(comm, {0}, "{0}")', numbers="rank"),
    "root": Kind("int", check='check_root(comm, {0}, "{0}")', numbers="rank"),
    "tag": Kind("int", check='check_tag({0}, "{0}")', numbers="tag"),
    "any_tag": Kind("int", check='check_receive_tag({0}, "{0}")', numbers="tag"),
    "aint": Kind("MPI_Aint"),
    "offset": Kind("MPI_Offset"),
    "large_count": Kind("MPI_Count"),

    # A function with any of these also has a _c form. The core takes them as MPI_Count.
    # An output that does not fit its int becomes MPI_UNDEFINED.
    "count": Kind("int", "MPI_Count", check="check_count({0})"),
    "block_length": Kind("int", "MPI_Count", check="check_length({0})"),
    "displacement": Kind("int", "MPI_Aint"),
    "bytes": Kind("MPI_Aint", "MPI_Count"),

    "comm": comm(),
    "intracomm": comm("check_intra({0})"),
    "intercomm": comm("check_inter({0})"),
    "cart_comm": comm("check_topology({0}, MPI_CART)"),
    "graph_comm": comm("check_topology({0}, MPI_GRAPH)"),
    "dist_graph_comm": comm("check_topology({0}, MPI_DIST_GRAPH)"),
    "early_comm": comm(find="comm_find_early"),
    "datatype": Kind("MPI_Datatype", object="datatype", error='MPI_ERR_TYPE, "datatype"'),
    "errhandler": Kind("MPI_Errhandler", object="errhandler",
                       error='MPI_ERR_ARG, "handler of errors"'),
    "group": Kind("MPI_Group", object="group", error='MPI_ERR_GROUP, "group"'),
    "info": Kind("MPI_Info", object="info", check="info_prepare({0})",
                 error='MPI_ERR_INFO, "info object"'),
    "message": Kind("MPI_Message", object="message", tag="request",
                    error='MPI_ERR_REQUEST, "message"'),
    "op": Kind("MPI_Op", object="op", error='MPI_ERR_OP, "operation"'),
    "request": Kind("MPI_Request", object="request", error='MPI_ERR_REQUEST, "request"'),
    "win": Kind("MPI_Win", object="window", error='MPI_ERR_WIN, "window"'),
    "file": Kind("MPI_File", object="file", error='MPI_ERR_FILE, "file"'),
    "session": Kind("MPI_Session"),  # only unsupported functions take one
    "status": Kind("const MPI_Status *", out_type="MPI_Status *"),

    "buffer": buffer(),
    "data": buffer("data"),  # (count, datatype)
    "one_block": buffer("BLOCKS_ONE"),  # (count, datatype)
    "even_blocks": buffer("BLOCKS_EVEN"),  # (count, datatype)
    "varied_blocks": buffer("BLOCKS_VARIED"),  # (counts, displacements, datatype)
    "typed_blocks": buffer("BLOCKS_TYPED"),  # (counts, displacements, datatypes)

    "pointer": Kind("void *", out_type="void *"),  # an output is the address of a void *
    "string": Kind("const char *", out_type="char *", check='check_given({0}, "{0}")'),
    "function": Kind("{0} *", check='check_given({0}, "{0}")'),
    "counting_function": Kind("{0} *", "{0}_c *", check='check_given({0}, "{0}")'),
    "c": Kind("{0}"),  # the operand is a type of C's
}
