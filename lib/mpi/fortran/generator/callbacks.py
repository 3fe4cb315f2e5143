# SPDX-License-Identifier: MIT
"""The abstract interfaces that mpi_f08 has for the program's procedures."""
import re

from description import DescriptionError

ADDRESS = "integer(MPI_ADDRESS_KIND)"
STATE = ("extra_state", ADDRESS)
IERROR = ("ierror", "integer")
DATATYPE = ("datatype", "type(MPI_Datatype)")
POINTER = "type(c_ptr), value"


def dummies_of(name: str) -> list[tuple[str, str]]:
    """Gives the names and types of the arguments of the procedure that C calls `name`."""
    count = "integer(MPI_COUNT_KIND)" if name.endswith("_c") else "integer"
    owner, _, purpose = re.sub(r"^MPI_|_function(_c)?$", "", name).partition("_")
    handle = "type(MPI_Datatype)" if owner == "Type" else f"type(MPI_{owner})"
    owner = owner.lower()
    keyval = (f"{owner}_keyval", "integer")
    known = {
        "": [("invec", POINTER), ("inoutvec", POINTER), ("len", count), DATATYPE],
        "errhandler": [(owner, handle), ("error_code", "integer")],
        "copy_attr": [(f"old{owner}", handle), keyval, STATE, ("attribute_val_in", ADDRESS),
                      ("attribute_val_out", ADDRESS), ("flag", "logical"), IERROR],
        "delete_attr": [("datatype" if owner == "type" else owner, handle), keyval,
                        ("attribute_val", ADDRESS), STATE, IERROR],
        "query": [STATE, ("status", "type(MPI_Status)"), IERROR],
        "free": [STATE, IERROR],
        "cancel": [STATE, ("complete", "logical"), IERROR],
        "conversion": [("userbuf", POINTER), DATATYPE, ("count", count), ("filebuf", POINTER),
                       ("position", "integer(MPI_OFFSET_KIND)"), STATE, IERROR],
        "extent": [DATATYPE, ("extent", ADDRESS), STATE, IERROR],
    }
    if purpose not in known:
        raise DescriptionError(f"lib/mpi/fortran/generator/callbacks.py lacks {name}")
    return known[purpose]


def predefined() -> dict[str, str]:
    """The procedures that come with the library, and their interfaces."""
    names = {"MPI_CONVERSION_FN_NULL": "MPI_Datarep_conversion_function",
             "MPI_CONVERSION_FN_NULL_C": "MPI_Datarep_conversion_function_c"}
    for owner in ("Comm", "Type", "Win"):
        for action, purpose in (("DUP", "copy"), ("NULL_COPY", "copy"), ("NULL_DELETE", "delete")):
            names[f"MPI_{owner.upper()}_{action}_FN"] = f"MPI_{owner}_{purpose}_attr_function"
    return names
