# SPDX-License-Identifier: MIT
"""Writes the C functions that Fortran calls. MPI_ names call MPI_ names, and PMPI_ names PMPI_."""
from generate import declarations

from .conversions import Way, code_for
from .routines import BUFFERS, Parameter, Role, Routine

PREFIXES = ("", "P")
STRINGS = (Role.STRING, Role.COMMANDS, Role.ARGV, Role.ARGVS)


def declarator(parameter: Parameter, routine: Routine, way: Way) -> str:
    name, role = parameter.name, parameter.role
    if way != Way.ADDRESSES and routine.has_descriptors and role in (*BUFFERS, Role.STRING):
        return f"const CFI_cdesc_t *{name}"
    if role in STRINGS:
        return f"char *{name}"
    if role == Role.CALLBACK:
        return f"procedure *{name}"
    if role in (Role.NUMBER, Role.ATTRIBUTE, Role.EXTRA_STATE):
        return f"{parameter.c_type} *{name}"
    if role in (Role.HANDLE, Role.SHORT_ADDRESS, Role.INDEX, Role.LOGICAL):
        return f"int *{name}"
    return f"void *{name}"


def declarators(routine: Routine, way: Way) -> list[str]:
    """gfortran passes the lengths of strings last, unless they have descriptors."""
    listed = [declarator(each, routine, way) for each in routine.parameters]
    listed += ["int *ierror"] * routine.has_ierror
    if way == Way.ADDRESSES or not routine.has_descriptors:
        listed += [f"size_t {each.name}_length" for each in routine.having(*STRINGS)]
    return listed


def invocation(routine: Routine, callee: str, passes: dict[str, str]) -> str:
    """What Fortran does not give, argc and argv, is 0."""
    arguments = [passes.get(each.name, "0") for each in routine.function.arguments]
    for value in routine.having(Role.ATTRIBUTE):
        owner = routine.parameters[0].c_type.removeprefix("MPI_").replace("Datatype", "Type")
        callee = f"MPII_{owner}_{'get' if value.argument.is_written else 'set'}_attr"
        arguments.append("FORM_INT" if routine.is_mpi_1 else "FORM_AINT")
    if routine.name.startswith("MPI_Register_datarep"):
        callee, arguments = routine.name.removeprefix("MPI_").lower(), [callee, *arguments]
    return f"{callee}({', '.join(arguments)})"


def error_owner(routine: Routine) -> str:
    owners = [each for each in routine.having(Role.HANDLE) if "out" not in each.argument.modifiers
              and each.argument.kind.object in ("comm", "window", "file")]
    return f"*{owners[0].name}" if owners else "MPI_COMM_NULL"


def statements(routine: Routine, callee: str, way: Way) -> list[str]:
    codes = [code_for(each, routine, way) for each in routine.parameters]
    passes: dict[str, str] = {}
    for code in sorted(codes, key=lambda each: len(each.passes)):
        passes |= code.passes
    call = invocation(routine, callee, passes)
    if not routine.has_ierror:
        return [f"{'return ' * bool(routine.result)}{call};"]
    steps = [step for code in codes for step in code.prepare]
    lines = [f'const struct call call = {{ "{routine.name}", {error_owner(routine)} }};'] * \
        bool(steps)
    lines += [line for code in codes for line in code.declare]
    lines += ["int err = " + " ?:\n\t\t  ".join([*steps, call]) + ";"]
    return lines + [line for code in codes for line in code.finish] + ["give(ierror, err);"]


def definition(head: str, parameters: list[str], lines: list[str]) -> list[str]:
    return [f"{head}({', '.join(parameters) or 'void'})", "{",
            *(f"\t{line}" for line in lines), "}"]


def entry(routine: Routine, symbol: str, way: Way, lines: list[str]) -> list[str]:
    return definition(f"exported {routine.result or 'void'} {symbol}", declarators(routine, way),
                      lines)


def mangled(name: str) -> str:
    return name.lower() + "_"


def is_shared(routine: Routine) -> bool:
    """Whether one function serves all interfaces: handles and statuses have one layout in them."""
    return routine.is_in_mpif and not routine.has_descriptors and not routine.having(Role.DETACHED)


def head_for(routines: list[Routine]) -> list[str]:
    lines = ["/* Made from mpi.api by lib/mpi/fortran/generator. */",
             '#include "lib/mpi/fortran/glue.h"', ""]
    return lines + [line for each in routines if "undeclared" in each.function.flags
                    for line in declarations(each.function)]


def by_address(routines: list[Routine]) -> list[str]:
    """The functions of mpif.h and the module mpi, and those that mpi_f08 shares with them."""
    lines = head_for(routines)
    for routine in filter(lambda each: each.is_in_mpif, routines):
        for prefix in PREFIXES:
            name = prefix + routine.name
            lines += ["", *entry(routine, mangled(name), Way.ADDRESSES,
                                 statements(routine, name, Way.ADDRESSES))]
            aliases = [name + "_cptr"] * bool(routine.having(Role.BASE_POINTER))
            aliases += [prefix + routine.specific] * (bool(routine.generic) and is_shared(routine))
            lines += [f"ALIAS({mangled(alias)}, {mangled(name)});" for alias in aliases]
    return lines


def with_sections(routine: Routine) -> list[str]:
    """Sections have a function of their own, which keeps the usual way short."""
    buffers = routine.having(*BUFFERS - {Role.LOCATION})
    slow = f"sections_{routine.name}"
    names = [each.name for each in routine.parameters] + ["ierror"]
    lines = [""] + definition(
        f"static rarely void {slow}",
        [*declarators(routine, Way.SECTIONS), f"__typeof__({routine.name}) *callee"],
        statements(routine, "callee", Way.SECTIONS)) * bool(buffers)
    for prefix in PREFIXES:
        name = prefix + routine.name
        test = " || ".join(f"may_have_gaps({each.name})" for each in buffers)
        detour = [f"if (unlikely({test}))", f"\treturn {slow}({', '.join(names)}, {name});"]
        lines += entry(routine, prefix + routine.specific, Way.CONTIGUOUS,
                       detour * bool(buffers) + statements(routine, name, Way.CONTIGUOUS))
    return lines


def by_descriptor(routines: list[Routine]) -> list[str]:
    """The functions that only mpi_f08 has."""
    lines = head_for(routines)
    for routine in filter(lambda each: each.generic and not is_shared(each), routines):
        if routine.has_descriptors:
            lines += with_sections(routine)
            continue
        for prefix in PREFIXES:
            lines += ["", *entry(routine, mangled(prefix + routine.specific), Way.CONTIGUOUS,
                                 statements(routine, prefix + routine.name, Way.CONTIGUOUS))]
    return lines
