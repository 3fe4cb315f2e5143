# SPDX-License-Identifier: MIT
"""What the C behind a routine does about each argument. glue.h has the functions that it calls."""
from dataclasses import dataclass, field
from enum import Enum, auto

from .routines import BUFFERS, Parameter, Role, Routine, count_and_type, starts_request


class Way(Enum):
    """How the buffers come."""
    ADDRESSES = auto()  # from mpif.h or the module mpi
    CONTIGUOUS = auto()  # from mpi_f08, and none has a gap
    SECTIONS = auto()  # from mpi_f08


@dataclass
class Code:
    # The expressions to pass, by the names in mpi.api. A buffer or a string may set its size's.
    passes: dict[str, str]
    declare: list[str] = field(default_factory=list)
    prepare: list[str] = field(default_factory=list)  # give error codes, and need `call`
    finish: list[str] = field(default_factory=list)  # run after any failure too, and see `err`


def passing(parameter: Parameter, expression: str, declare: str = "", prepare: str = "",
            finish: str = "") -> Code:
    return Code({parameter.argument.name: expression}, declare.splitlines(), prepare.splitlines(),
                finish.splitlines())


def plain(parameter: Parameter) -> Code:
    by_address = parameter.is_array or parameter.argument.is_written
    return passing(parameter, parameter.name if by_address else f"*{parameter.name}")


def handle(parameter: Parameter, routine: Routine) -> Code:
    name, argument = parameter.name, parameter.argument
    if parameter.c_type == "MPI_File":
        value = "MPI_FILE_NULL" if "out" in argument.modifiers else f"PMPI_File_f2c(*{name})"
        if not argument.is_written:
            return passing(parameter, value)
        return passing(parameter, f"&{name}_c", f"MPI_File {name}_c = {value};",
                       finish=f"*{name} = PMPI_File_c2f({name}_c);")
    code = plain(parameter)
    if parameter.c_type == "MPI_Request" and not argument.modifiers & {"out", "free"}:
        count = f"*{argument.length}" if parameter.is_array else "1"
        code.declare = [f"struct scratch *waiting = scratch_reveal({name}, {count});"]
        only_asks = "false" if argument.is_written else "!err"
        code.finish = [f"scratch_conceal(waiting, {only_asks});"]
    return code


def short_address(parameter: Parameter, routine: Routine) -> Code:
    name = parameter.name
    if parameter.is_array:
        return passing(parameter, f"{name}_c", f"MPI_Aint *{name}_c = NULL;",
                       f"widen_addresses(&call, &{name}_c, {name}, *{parameter.argument.length})",
                       f"free({name}_c);")
    if not parameter.argument.is_written:
        return plain(parameter)
    # The low halves of two addresses still give their distance.
    value = f"(int){name}_c" if routine.having(Role.LOCATION) else f"narrow({name}_c)"
    return passing(parameter, f"&{name}_c", f"MPI_Aint {name}_c = 0;", finish=f"*{name} = {value};")


def index(parameter: Parameter, routine: Routine) -> Code:
    name = parameter.name
    if parameter.is_array:
        return passing(parameter, name, "*outcount = 0;",
                       finish=f"count_from_1({name}, *outcount);")
    return passing(parameter, name, f"*{name} = MPI_UNDEFINED;", finish=f"count_from_1({name}, 1);")


def logical(parameter: Parameter, routine: Routine) -> Code:
    """gfortran's LOGICAL is an int that holds 0 or 1, as libmpi's arrays of flags do."""
    name = parameter.name
    if parameter.argument.kind_name == "pointer":
        return passing(parameter, name)
    if parameter.is_array or not parameter.argument.is_written:
        return plain(parameter)
    return passing(parameter, f"&{name}_c", f"int {name}_c = 0;", finish=f"*{name} = !!{name}_c;")


def string(parameter: Parameter, routine: Routine, way: Way) -> Code:
    name, length = parameter.name, parameter.argument.length
    text, room = name, f"{name}_length"
    if way != Way.ADDRESSES and routine.has_descriptors:
        text, room = f"{name}->base_addr", f"{name}->elem_len"
    if not parameter.argument.is_written:
        keeps = routine.name.endswith(("_set_name", "_error_string"))
        return passing(parameter, f"{name}_c", f"char *{name}_c = NULL;",
                       f"string_take(&call, &{name}_c, {text}, {room}, "
                       f"{'TRIM_END' if keeps else 'TRIM_BOTH'})", f"free({name}_c);")
    is_given = "!err" + " && flag_c" * any(each.name == "flag" for each in routine.parameters)
    give = f"string_give({text}, {room}, {name}_c);"
    if length and length.startswith("MPI_MAX_"):
        return passing(parameter, f"{name}_c", f"char {name}_c[{length} + 1];",
                       finish=f"if ({is_given})\n\t{give}")
    # The argument before it has its length: with [*length], one that counts C's null character.
    limit = routine.parameters[routine.parameters.index(parameter) - 1].name
    code = passing(parameter, f"{name}_c", f"char *{name}_c = NULL;",
                   f"string_reserve(&call, &{name}_c, {room})")
    code.declare.append(f"int {limit}_c = string_limit(*{limit}, {room});")
    if length:
        code.declare.append(f"{limit}_c += *{limit} > 0;")
        code.passes[limit] = f"&{limit}_c"
        code.finish = [f"if ({is_given} && *{limit} > 0)", f"\t{give}",
                       f"if ({is_given})", f"\t*{limit} = {limit}_c - 1;"]
    else:
        code.passes[limit] = f"{limit}_c"
        code.finish = [f"if ({is_given})", f"\t{give}"]
    code.finish.append(f"free({name}_c);")
    return code


def spawn_strings(parameter: Parameter, routine: Routine) -> Code:
    """They matter only at the root, and elsewhere need have no end."""
    name, word = parameter.name, parameter.role.name.lower()
    count = "" if parameter.role == Role.ARGV else ", *count"
    stars = "***" if parameter.role == Role.ARGVS else "**"
    return passing(parameter, f"{name}_c", f"char {stars}{name}_c = NULL;",
                   f"(is_root(*root, *comm) ? {word}_take(&call, &{name}_c, {name}, "
                   f"{name}_length{count}) : MPI_SUCCESS)",
                   f"{'argvs' if parameter.role == Role.ARGVS else 'argv'}_free({name}_c);")


def callback(parameter: Parameter, routine: Routine) -> Code:
    """Operations and handlers take all by address, as C's do. The rest get a proxy once made."""
    kind, made = parameter.c_type, routine.parameters[-1].name
    hook = ""
    if kind.startswith("MPI_Datarep"):
        return passing(parameter, parameter.name)
    if kind.endswith("_copy_attr_function"):
        made = routine.parameters[2].name
        hook = f"keyval_adopt{'_mpi_1' * routine.is_mpi_1}"
    elif kind == "MPI_File_errhandler_function":
        hook = "file_errhandler_adopt"
    elif kind == "MPI_Grequest_query_function":
        hook = "MPII_Grequest_set_lang_f77"
    return passing(parameter, f"({kind} *){parameter.name}",
                   finish=f"if (!err)\n\t{hook}(*{made});" if hook else "")


def extra_state(parameter: Parameter, routine: Routine) -> Code:
    """Programs count on a generalised request's procedures getting the variable itself."""
    name = parameter.name
    return passing(parameter, name if starts_request(routine.function) else f"pointer_to(*{name})")


def attribute(parameter: Parameter, routine: Routine) -> Code:
    name = parameter.name
    if not parameter.argument.is_written:
        return passing(parameter, f"pointer_to(*{name})")
    return passing(parameter, f"&{name}_c", f"void *{name}_c = NULL;",
                   finish=f"if (flag_c)\n\t*{name} = ({parameter.c_type})address_of({name}_c);")


def buffer(parameter: Parameter, routine: Routine, way: Way) -> Code:
    name, role = parameter.name, parameter.role
    kind = "memory" if role == Role.MEMORY else "buffer"
    if way == Way.ADDRESSES:
        return passing(parameter, f"{kind}_at({name})")
    if way == Way.CONTIGUOUS or role == Role.LOCATION:
        return passing(parameter, f"{kind}_in({name})")
    if role == Role.MEMORY:
        return passing(parameter, f"memory_in({name})",
                       prepare=f'check_no_gap(&call, {name}, "{name}")')
    if role == Role.ELEMENT:
        return passing(parameter, f"buffer_in({name})",
                       prepare=f'check_element(&call, {name}, "{name}", *datatype)')
    if role == Role.TYPED:
        count, datatype = count_and_type(parameter.argument)
        code = passing(parameter, f"buffer_in({name})",
                       f"struct mapped {name}_c = {{ *{count}, *{datatype}, false }};",
                       f'map_section(&call, &{name}_c, {name}, "{name}")', f"unmap(&{name}_c);")
        code.passes |= {count: f"{name}_c.count", datatype: f"{name}_c.type"}
        return code
    is_deferred = starts_request(routine.function)
    back = "BACK_NEVER" if not parameter.argument.is_written else \
        "BACK_IF_CHANGED" if is_deferred else "BACK_ALWAYS"
    code = passing(parameter, f"{name}_c", f"void *{name}_c = buffer_in({name});",
                   f"scratch_add(&call, &copies, &{name}_c, {name}, {back})")
    if parameter == routine.having(Role.STAGED)[0]:
        code.declare.append("struct scratch *copies = NULL;")
        code.finish = ["scratch_defer(copies, request, err);" if is_deferred
                       else "scratch_finish(copies);"]
    return code


def code_for(parameter: Parameter, routine: Routine, way: Way) -> Code:
    name, role = parameter.name, parameter.role
    if role in BUFFERS:
        return buffer(parameter, routine, way)
    if role == Role.STRING:
        return string(parameter, routine, way)
    if role == Role.NUMBER:
        return plain(parameter)
    expressions = {
        Role.STATUS: f"status{'es' * parameter.is_array}_at({name})",
        Role.WEIGHTS: f"weights_at({name})",
        Role.ERRCODES: f"errcodes_at({name})",
        Role.DETACHED: "&(void *){ NULL }" if way == Way.ADDRESSES else name,
        Role.INTEGER_STATUS: name, Role.TYPED_STATUS: name, Role.RANGES: name,
        Role.BASE_POINTER: name,
    }
    if role in expressions:
        return passing(parameter, expressions[role])
    return {
        Role.HANDLE: handle, Role.SHORT_ADDRESS: short_address, Role.INDEX: index,
        Role.LOGICAL: logical, Role.COMMANDS: spawn_strings, Role.ARGV: spawn_strings,
        Role.ARGVS: spawn_strings, Role.CALLBACK: callback, Role.EXTRA_STATE: extra_state,
        Role.ATTRIBUTE: attribute,
    }[role](parameter, routine)
