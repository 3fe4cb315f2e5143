# SPDX-License-Identifier: MIT
"""Writes what a Fortran compiler reads: mpif.h, and the sources of the modules."""
import textwrap
from collections import defaultdict

from . import callbacks
from .constants import Constant
from .routines import BUFFERS, HANDLES, Parameter, Role, Routine

NOTICE = "! Made from mpi.api and mpi.h by lib/mpi/fortran/generator."
PREFIXES = ("", "P")
INTEGERS = {"int": "integer", "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
            "MPI_Count": "integer(MPI_COUNT_KIND)", "MPI_Offset": "integer(MPI_OFFSET_KIND)"}
# DOUBLE PRECISION would have 16 bytes in a program that is built with -fdefault-real-8.
RESULTS = INTEGERS | {"double": "real(8)"}

# These are recognised by their addresses: special.h has the same blocks.
SPECIALS = """\
INTEGER MPI_BOTTOM, MPI_IN_PLACE, MPI_BUFFER_AUTOMATIC(1)
INTEGER MPI_STATUS_IGNORE(MPI_STATUS_SIZE)
INTEGER MPI_STATUSES_IGNORE(MPI_STATUS_SIZE, 1)
INTEGER MPI_ERRCODES_IGNORE(1)
INTEGER MPI_UNWEIGHTED(1), MPI_WEIGHTS_EMPTY(1)
CHARACTER MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
COMMON /MPIPRIV1/ MPI_BOTTOM, MPI_IN_PLACE, MPI_STATUS_IGNORE
COMMON /MPIPRIV2/ MPI_STATUSES_IGNORE, MPI_ERRCODES_IGNORE
COMMON /MPIPRIVC/ MPI_ARGVS_NULL, MPI_ARGV_NULL
COMMON /MPIFCMB5/ MPI_UNWEIGHTED
COMMON /MPIFCMB9/ MPI_WEIGHTS_EMPTY
COMMON /MPIFCMBA/ MPI_BUFFER_AUTOMATIC
LOGICAL MPI_SUBARRAYS_SUPPORTED, MPI_ASYNC_PROTECTS_NONBLOCKING
PARAMETER (MPI_SUBARRAYS_SUPPORTED = .FALSE.)
PARAMETER (MPI_ASYNC_PROTECTS_NONBLOCKING = .FALSE.)
EXTERNAL MPI_DUP_FN, MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN""".splitlines()

F08_SPECIALS = """\
integer, bind(C, name="MPIR_F08_MPI_BOTTOM"), target :: MPI_BOTTOM
integer, bind(C, name="MPIR_F08_MPI_IN_PLACE"), target :: MPI_IN_PLACE
type(MPI_Status), bind(C, name="MPIR_F08_MPI_STATUS_IGNORE_OBJ"), target :: MPI_STATUS_IGNORE
type(MPI_Status), bind(C, name="MPIR_F08_MPI_STATUSES_IGNORE_OBJ"), target :: MPI_STATUSES_IGNORE(1)
integer, bind(C, name="softmu_f08_buffer_automatic"), target :: MPI_BUFFER_AUTOMATIC
integer, bind(C, name="softmu_f08_errcodes_ignore"), target :: MPI_ERRCODES_IGNORE(1)
integer, bind(C, name="softmu_f08_unweighted"), target :: MPI_UNWEIGHTED(1)
integer, bind(C, name="softmu_f08_weights_empty"), target :: MPI_WEIGHTS_EMPTY(1)
character, bind(C, name="softmu_f08_argv_null"), target :: MPI_ARGV_NULL(1)
character, bind(C, name="softmu_f08_argvs_null"), target :: MPI_ARGVS_NULL(1, 1)
logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .true.
logical, parameter :: MPI_ASYNC_PROTECTS_NONBLOCKING = .true.""".splitlines()


def indented(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def block(opening: str, lines: list[str], closing: str) -> list[str]:
    return [*" &\n    ".join(textwrap.wrap(opening, 100)).splitlines(), *indented(lines), closing]


def body(name: str, dummies: list[str], lines: list[str], result: str = "",
         suffix: str = "") -> list[str]:
    """An interface body."""
    unit = "function" if result else "subroutine"
    return block(f"{unit} {name}({', '.join(dummies)}){suffix}",
                 ["import", *lines] + [f"{result} :: {name}"] * bool(result), f"end {unit}")


def type_and_shape(parameter: Parameter, is_f08: bool) -> tuple[str, str]:
    role, c_type = parameter.role, parameter.c_type
    shape = "(*)" * parameter.is_array
    if role in BUFFERS or role == Role.DETACHED and not is_f08:
        return "type(*)", "(..)" if is_f08 else "(*)"
    if role == Role.INTEGER_STATUS or role == Role.STATUS and not is_f08:
        return "integer", f"(MPI_STATUS_SIZE{', *' * parameter.is_array})"
    if role in (Role.BASE_POINTER, Role.DETACHED):
        return "type(c_ptr)" if is_f08 else INTEGERS["MPI_Aint"], ""
    return {
        Role.SHORT_ADDRESS: ("integer", shape),
        Role.LOGICAL: ("logical", shape),
        Role.HANDLE: (f"type({c_type})" if is_f08 else "integer", shape),
        Role.STATUS: ("type(MPI_Status)", shape),
        Role.TYPED_STATUS: ("type(MPI_Status)", ""),
        Role.STRING: ("character(len=*)", ""),
        Role.COMMANDS: ("character(len=*)", "(*)"),
        Role.ARGV: ("character(len=*)", "(*)"),
        Role.ARGVS: ("character(len=*)", "(count, *)"),
        Role.RANGES: ("integer", "(3, *)"),
        Role.CALLBACK: (f"procedure({c_type})" if is_f08 else "external", ""),
    }.get(role) or (INTEGERS[c_type], shape)


def intent_of(parameter: Parameter, routine: Routine) -> str:
    """An output that may be a special constant has none, and neither has memory to be written."""
    role, argument = parameter.role, parameter.argument
    if role in (Role.INTEGER_STATUS, Role.TYPED_STATUS):
        return "in" if parameter.c_type.startswith("const") else "out"
    if role == Role.CALLBACK or role in BUFFERS and (
            argument.is_written or argument.kind_name == "pointer" or
            role == Role.LOCATION and not routine.name.endswith("_end")):
        return ""
    if "out" in argument.modifiers:
        return "" if role in (Role.STATUS, Role.WEIGHTS, Role.ERRCODES) else "out"
    return "inout" if argument.is_written and routine.name != "MPI_Cancel" else "in"


def declaration(parameter: Parameter, routine: Routine, is_f08: bool) -> list[str]:
    """The module mpi gives no intents: they would break programs that were written for mpif.h."""
    kind, shape = type_and_shape(parameter, is_f08)
    words = [kind]
    if is_f08 and (intent := intent_of(parameter, routine)):
        words.append(f"intent({intent})")
    if routine.outlives_call and (parameter.role in BUFFERS or parameter.is_array):
        # Without TARGET, gfortran takes it that the call keeps no address.
        words += ["asynchronous"] * is_f08 + ["target"]
    elif routine.outlives_call and parameter.role == Role.EXTRA_STATE or \
            parameter.role == Role.LOCATION:
        words.append("target")
    lines = [f"{', '.join(words)} :: {parameter.name}{shape}"]
    if kind == "type(*)" and not is_f08:
        lines.append(f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {parameter.name}")
    return lines


def interface_body(routine: Routine, name: str, is_f08: bool, has_c_ptr: bool = False) -> list[str]:
    lines = [line for each in routine.parameters for line in declaration(each, routine, is_f08)]
    if has_c_ptr:
        lines = ["type(c_ptr) :: baseptr" if line.endswith(":: baseptr") else line
                 for line in lines]
    if routine.has_ierror:
        lines.append("integer, optional, intent(out) :: ierror" if is_f08 else "integer :: ierror")
    return body(name, [each.name for each in routine.parameters] + ["ierror"] * routine.has_ierror,
                lines, RESULTS[routine.result] if routine.result else "",
                f' bind(C, name="{name}")' * (is_f08 and routine.has_descriptors))


def interface(name: str, lines: list[str]) -> list[str]:
    return block(f"interface {name}", lines, "end interface")


def module(name: str, lines: list[str], procedures: list[str] | None = None) -> list[str]:
    uses = ["use, intrinsic :: iso_c_binding, only: c_ptr"]
    uses += ["use softmu_mpi_types"] * (not procedures)
    return [NOTICE, f"module {name}",
            *indented([*uses, "implicit none", "private :: c_ptr", *lines]),
            *(["contains", *indented(procedures)] if procedures else []), "end module"]


def parameters(constants: list[Constant]) -> list[str]:
    return [line for each in constants for line in (
        f"{INTEGERS.get(each.c_type, 'integer').upper()} {each.name}",
        f"PARAMETER ({each.name} = {each.value})")]


def specials() -> list[str]:
    return SPECIALS + [f"EXTERNAL {name}" for name in callbacks.predefined()
                       if not name.endswith("_C")]


def include_file(routines: list[Routine], constants: list[Constant]) -> list[str]:
    """Statements lie in columns 7 to 72 and have one line each, which suits both source forms."""
    lines = parameters(constants) + specials()
    for routine in routines:
        for name in (prefix + routine.name.upper() for prefix in PREFIXES if routine.result):
            lines += [f"{RESULTS[routine.result].upper()} {name}", f"EXTERNAL {name}"]
    return [NOTICE, *(" " * 6 + line for line in lines)]


def types_module(constants: list[Constant]) -> list[str]:
    """What the two modules share, so that a program may use both."""
    lines = parameters([each for each in constants if not each.is_handle])
    lines += block("type, bind(C) :: MPI_Status", [
        "integer, private :: count_lo, count_hi_and_cancelled",
        "integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR"], "end type")
    procedures = []
    for handle in HANDLES:
        lines += block(f"type, bind(C) :: {handle}", ["integer :: MPI_VAL"], "end type")
        for operator, word in (("==", "equals"), ("/=", "differs")):
            name = f"{handle}_{word}"
            lines += [f"private :: {name}"]
            lines += interface(f"operator({operator})", [f"module procedure {name}"])
            procedures += block(f"elemental logical function {name}(a, b)", [
                f"type({handle}), intent(in) :: a, b",
                f"{name} = a%MPI_VAL {operator} b%MPI_VAL"], "end function")
    for prefix in PREFIXES:
        name = f"{prefix}MPI_Sizeof_f08ts"
        lines += interface(f"{prefix}MPI_Sizeof", body(name, ["x", "size", "ierror"], [
            "type(*) :: x(..)", "integer, intent(out) :: size",
            "integer, optional, intent(out) :: ierror"], suffix=f' bind(C, name="{name}")'))
    return module("softmu_mpi_types", lines, procedures)


def mpi_module(routines: list[Routine], constants: list[Constant]) -> list[str]:
    """A name is generic only where it must be: an array's element would not match an array."""
    lines = parameters([each for each in constants if each.is_handle]) + specials()
    for prefix in PREFIXES:
        lines += interface("", body(f"{prefix}MPI_F_sync_reg", ["buf"], [
            "type(*), target :: buf(*)", "!GCC$ ATTRIBUTES NO_ARG_CHECK :: buf"]))
        for routine in filter(lambda each: each.is_in_mpif, routines):
            name = prefix + routine.name
            if routine.having(Role.BASE_POINTER):
                lines += interface(name, interface_body(routine, name, False) +
                                   interface_body(routine, name + "_cptr", False, has_c_ptr=True))
            else:
                lines += interface("", interface_body(routine, name, False))
    return module("mpi", lines)


def abstract_interfaces(routines: list[Routine]) -> list[str]:
    lines = []
    for name in sorted({each.c_type for one in routines for each in one.having(Role.CALLBACK)}):
        dummies = callbacks.dummies_of(name)
        lines += body(name, [dummy for dummy, _ in dummies],
                      [f"{kind} :: {dummy}" for dummy, kind in dummies])
    return block("abstract interface", lines, "end interface")


def f08_module(routines: list[Routine], constants: list[Constant]) -> list[str]:
    lines = [f"type({each.c_type}), parameter :: {each.name} = {each.c_type}({each.value})"
             for each in constants if each.is_handle]
    lines += F08_SPECIALS + abstract_interfaces(routines)
    lines += [f"procedure({kind}) :: {name}" for name, kind in callbacks.predefined().items()]
    generics: dict[str, list[str]] = defaultdict(list)
    for prefix in PREFIXES:
        name = f"{prefix}MPI_F_sync_reg_f08ts"
        generics[f"{prefix}MPI_F_sync_reg"] = body(
            name, ["buf"], ["type(*), asynchronous, target :: buf(..)"],
            suffix=f' bind(C, name="{name}")')
        for routine in filter(lambda each: each.generic, routines):
            generics[prefix + routine.generic] += interface_body(routine, prefix + routine.specific,
                                                                 True)
    return module("mpi_f08", lines + [line for name, bodies in generics.items()
                                      for line in interface(name, bodies)])
