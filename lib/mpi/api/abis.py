# SPDX-License-Identifier: MIT
"""What the generator must know of each ABI. The rest is C, in the ABI's folder."""
from dataclasses import dataclass

from description import Function


@dataclass(frozen=True)
class Abi:
    folder: str  # in lib/mpi/abi/
    converts: bool = False  # its numbers and its MPI_IN_PLACE are not the core's
    declares_all: bool = False  # its header has the undeclared functions too
    left_out: frozenset[str] = frozenset()  # functions of the descriptions that it has not

    def declares(self, function: Function) -> bool:
        return self.declares_all or "undeclared" not in function.flags


REMOVED_IN_MPI_3 = ("Address Errhandler_create Errhandler_get Errhandler_set Type_extent "
                    "Type_hindexed Type_hvector Type_lb Type_struct Type_ub").split()
# These take an MPI_Fint or an MPI_F08_status, which the standard ABI does not define.
FOR_FORTRAN = ("File_c2f File_f2c Status_c2f Status_c2f08 Status_f082c Status_f082f Status_f2c "
               "Status_f2f08").split()

ABIS = {abi.folder: abi for abi in [
    Abi("mpich"),
    Abi("standard", converts=True, declares_all=True,
        left_out=frozenset("MPI_" + name for name in REMOVED_IN_MPI_3 + FOR_FORTRAN)),
]}
