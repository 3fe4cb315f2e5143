# SPDX-License-Identifier: MIT
"""What the functions of mpi.api are in Fortran: which exist, and what their arguments mean there.

An argument's role follows from its kind. Where C has only a pointer, it follows from the name,
which the standard uses for one purpose throughout.
"""
import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from description import Argument, DescriptionError, Function
from kinds import KINDS

HANDLES = sorted({kind.c_type for kind in KINDS.values() if kind.object})
NUMBERS = ("int", "MPI_Aint", "MPI_Count", "MPI_Offset")

ONLY_IN_C = re.compile(r"MPI_T_\w+|\w+_(c2f|f2c|c2f08|f082c|toint|fromint)")
# MPI-1's calls have a default INTEGER where their successors have an address. mpi_f08 lacks them.
MPI_1 = re.compile(r"MPI_(Address|Type_(hvector|hindexed|struct|extent|lb|ub)|"
                   r"(Attr|Keyval)_\w+|Errhandler_(create|get|set))")


class Role(Enum):
    NUMBER = auto()
    SHORT_ADDRESS = auto()  # an MPI_Aint in C, and a default INTEGER here
    INDEX = auto()  # into an array of requests
    LOGICAL = auto()
    HANDLE = auto()
    STATUS = auto()
    INTEGER_STATUS = auto()  # these two have one form in every interface
    TYPED_STATUS = auto()
    STRING = auto()
    COMMANDS = auto()
    ARGV = auto()
    ARGVS = auto()
    ERRCODES = auto()
    WEIGHTS = auto()
    RANGES = auto()
    CALLBACK = auto()
    EXTRA_STATE = auto()
    ATTRIBUTE = auto()
    BASE_POINTER = auto()  # to memory that the call gives
    DETACHED = auto()  # a buffer's address, which only mpi_f08 gets back

    # Buffers of any type. They differ in what becomes of an array section that has gaps.
    TYPED = auto()  # a datatype is made for it
    STAGED = auto()  # it is copied
    ELEMENT = auto()  # one item is used, which may have no gap
    LOCATION = auto()  # only the address matters
    MEMORY = auto()  # it is refused


BUFFERS = {Role.TYPED, Role.STAGED, Role.ELEMENT, Role.LOCATION, Role.MEMORY}
BY_KIND = {"logical": Role.LOGICAL, "status": Role.STATUS, "string": Role.STRING,
           "weight": Role.WEIGHTS, "function": Role.CALLBACK, "counting_function": Role.CALLBACK}
BY_NAME = {"array_of_argv": Role.ARGVS, "argv": Role.ARGV, "array_of_commands": Role.COMMANDS,
           "array_of_errcodes": Role.ERRCODES, "array_of_indices": Role.INDEX,
           "attribute_val": Role.ATTRIBUTE, "baseptr": Role.BASE_POINTER,
           "buffer_addr": Role.DETACHED, "extra_state": Role.EXTRA_STATE,
           "f_status": Role.INTEGER_STATUS, "f08_status": Role.TYPED_STATUS,
           "location": Role.LOCATION, "logical_false": Role.LOGICAL, "logical_true": Role.LOGICAL,
           "ranges": Role.RANGES}


@dataclass(frozen=True)
class Parameter:
    name: str  # the standard's, which a call may use as a keyword
    role: Role
    c_type: str  # of one item
    argument: Argument

    @property
    def is_array(self) -> bool:
        return self.argument.length is not None


@dataclass(frozen=True)
class Routine:
    function: Function
    parameters: tuple[Parameter, ...]
    generic: str  # the name under which mpi_f08 has it, or ""

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def is_in_mpif(self) -> bool:
        """The module mpi has the same routines as mpif.h."""
        return not self.name.endswith("_c")

    @property
    def is_mpi_1(self) -> bool:
        return bool(MPI_1.fullmatch(self.name))

    @property
    def result(self) -> str:
        """The C type of a function's value; "" for a subroutine."""
        returns = self.function.clauses.get("returns", "int")
        return "" if returns == "int" else returns

    @property
    def has_ierror(self) -> bool:
        return not self.result and not self.function.is_variadic

    @property
    def has_descriptors(self) -> bool:
        """In mpi_f08 it is BIND(C), so that its buffers and strings come as descriptors."""
        return any(each.role in BUFFERS for each in self.parameters)

    @property
    def specific(self) -> str:
        return self.name + ("_f08ts" if self.has_descriptors else "_f08")

    @property
    def outlives_call(self) -> bool:
        """Whether its buffers and arrays may be in use after it has returned."""
        return (starts_request(self.function) or has_object(self.function, "window") or
                bool(re.search(r"_(begin|end|attach|Get_address|Free_mem)(_|$)", self.name)))

    def having(self, *roles: Role) -> list[Parameter]:
        return [each for each in self.parameters if each.role in roles]


def has_object(function: Function, kind: str) -> bool:
    return any(each.kind.object == kind for each in function.arguments)


def starts_request(function: Function) -> bool:
    return any(each.kind.object == "request" and "out" in each.modifiers
               for each in function.arguments)


def count_and_type(argument: Argument) -> tuple[str, ...]:
    """The names of the arguments that describe a TYPED buffer."""
    return argument.operands or ("count", "datatype")


def buffer_role(argument: Argument, function: Function) -> Role:
    names = {each.name for each in function.arguments}
    sharers = [each for each in function.arguments if each.operands == argument.operands]
    if re.search(r"_(end|detach|Free_mem)$", function.name):
        return Role.LOCATION
    if argument.kind_name == "pointer" or "partitions" in names:
        return Role.MEMORY
    if argument.kind.form == "data" and len(sharers) == 1 or has_object(function, "file"):
        return Role.TYPED
    if has_object(function, "window"):
        return Role.ELEMENT
    # A copy lasts for one operation, and a persistent request starts many.
    return Role.MEMORY if re.search(r"_init(_c)?$", function.name) else Role.STAGED


def role_of(argument: Argument, c_type: str, function: Function) -> Role:
    if argument.name in BY_NAME:
        return BY_NAME[argument.name]
    if argument.kind_name in BY_KIND:
        return BY_KIND[argument.kind_name]
    if argument.kind.object:
        return Role.HANDLE
    if c_type == "const void *" or c_type == "void *" and not argument.is_written:
        return buffer_role(argument, function)
    if argument.name in ("index", "indx") and has_object(function, "request"):
        return Role.INDEX
    if c_type == "MPI_Aint" and MPI_1.fullmatch(function.name):
        return Role.SHORT_ADDRESS
    if c_type in NUMBERS:
        return Role.NUMBER
    raise DescriptionError(f"{function.name}: Fortran has no form for '{argument.name}'; "
                           "lib/mpi/fortran/generator/routines.py has the roles")


def standard_name(argument: Argument, function: Function) -> str:
    """One entry of mpi.api may serve calls in which the standard names an argument differently."""
    owner = function.name.split("_")[1].lower()
    names = {"indx": "index"}
    if not MPI_1.fullmatch(function.name):
        names |= {"function": f"{owner}_errhandler_fn", "keyval": f"{owner}_keyval",
                  "copy_fn": f"{owner}_copy_attr_fn", "delete_fn": f"{owner}_delete_attr_fn"}
    return names.get(argument.name, argument.name)


def parameter_for(argument: Argument, function: Function) -> Parameter:
    kind = argument.kind
    c_type = (function.is_large and kind.large_type or kind.c_type).format(*argument.operands)
    role = role_of(argument, c_type, function)
    if role == Role.CALLBACK:
        c_type = c_type.removesuffix(" *")
    elif role in (Role.ATTRIBUTE, Role.EXTRA_STATE):
        c_type = "int" if MPI_1.fullmatch(function.name) else "MPI_Aint"
    return Parameter(standard_name(argument, function), role, c_type, argument)


def routine_for(function: Function) -> Routine:
    """A Fortran program has no argc and argv to give."""
    dropped = ("argc", "argv") if any(each.name == "argc" for each in function.arguments) else ()
    parameters = tuple(parameter_for(each, function) for each in function.arguments
                       if each.name not in dropped)
    return Routine(function, parameters, "" if MPI_1.fullmatch(function.name) else function.name)


def overloaded(large: Routine, small: Routine) -> Routine:
    """A _c form goes by the plain name, if the compiler can tell the two apart.

    Addresses and counts have one kind, and a procedure's interface does not count.
    """
    def shape(routine: Routine) -> list[bool]:
        return [each.c_type == "int" for each in routine.parameters]

    if shape(large) != shape(small):
        return replace(large, generic=small.name)
    return large if large.having(Role.CALLBACK) else replace(large, generic="")


def routines_of(functions: list[Function]) -> list[Routine]:
    routines = {each.name: routine_for(each) for each in functions
                if not ONLY_IN_C.fullmatch(each.name)}
    return [each if each.is_in_mpif else overloaded(each, routines[name.removesuffix("_c")])
            for name, each in routines.items()]
