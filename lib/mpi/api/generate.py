#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Writes the C binding of the functions in some descriptions: mpi.h, symbols or entry points."""
import argparse
import re
import sys
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from abis import ABIS, Abi
from description import Argument, DescriptionError, Function, read


@dataclass
class Code:
    """What an entry point does about one argument."""
    declare: str = ""  # the core's form of it; the parameter is then called abi_NAME
    checks: list[str] = field(default_factory=list)
    load: str = ""  # before the core's work
    store: str = ""  # after it


def c_type(argument: Argument, is_large: bool) -> str:
    kind = argument.kind
    if argument.is_written and kind.out_type:
        return kind.out_type
    name = (is_large and kind.large_type or kind.c_type).format(*argument.operands)
    if argument.is_written:
        return name + " *"
    return name if argument.length is None else f"const {name} *"


def declarator(argument: Argument, is_large: bool, name: str) -> str:
    before, bracket, after = c_type(argument, is_large).partition("[")
    return f"{before}{'' if before.endswith('*') else ' '}{name}{bracket}{after}"


def prototype(function: Function, name: str, names: list[str]) -> str:
    parameters = [declarator(argument, function.is_large, each)
                  for argument, each in zip(function.arguments, names)]
    listed = ", ".join(parameters + ["..."] * function.is_variadic) or "void"
    return f"{function.clauses.get('returns', 'int')} {name}({listed})"


def exported_names(function: Function) -> list[str]:
    """The first is the definition's. MPICH's hooks, MPII_, have no name for profilers."""
    return ["P" + function.name] * (not function.name.startswith("MPII_")) + [function.name]


def declarations(function: Function) -> list[str]:
    names = [argument.name for argument in function.arguments]
    return [prototype(function, name, names) + ";" for name in reversed(exported_names(function))]


def given(argument: Argument, parameter: str) -> str:
    return f'check_given({parameter}, "{argument.name}")'


def check_array(argument: Argument, parameter: str) -> str:
    return f"(({argument.length}) > 0 ? {given(argument, parameter)} : MPI_SUCCESS)"


def buffer_code(argument: Argument, abi: Abi) -> Code:
    name, (count, *displacements, datatype) = argument.name, argument.operands
    names = f'NAMES("{name}", "{count}", "{datatype}")'
    address = f"buffer_from(abi_{name})" if abi.converts else f"abi_{name}"
    if argument.kind.form == "data":
        return Code(f"struct data {name} = {{ 0 }};",
                    [f"data_describe(&{name}, {address}, {count}, {datatype}, {names})"])
    members = [f".counts = {count}, .displacements = {displacements[0]}" if displacements
               else f".count = {count}",
               f".{'types' if argument.kind.form == 'BLOCKS_TYPED' else 'given'} = {datatype}"]
    return Code(f"struct blocks {name} = {{ {argument.kind.form}, {names}, {address}, "
                f"{', '.join(members)} }};")


def array_code(argument: Argument) -> Code:
    name, code = argument.name, Code()
    if not argument.is_written and (argument.kind.large_type or argument.kind_name == "aint"):
        code.declare = f"struct counts {name} = COUNTS_IN(abi_{name});"
    elif not argument.is_written and argument.kind_name == "datatype":
        code.declare = f"struct type_array {name} = {{ abi_{name} }};"
    if argument.length:
        code.checks = [check_array(argument, f"abi_{name}" if code.declare else name)]
    return code


def object_code(argument: Argument) -> Code:
    name, kind, modifiers = argument.name, argument.kind, argument.modifiers
    variable = f"struct {kind.tag or kind.object} *{name}"
    if "out" in modifiers:
        return Code(f"{variable}[1] = {{ NULL }};", [given(argument, f"abi_{name}")],
                    store=f"*abi_{name} = {kind.object}_handle(*{name});")
    handle = f"*abi_{name}" if argument.is_written else f"abi_{name}"
    found = f"{kind.find or kind.object + '_find'}({handle})"
    if "lazy" in modifiers:
        return Code(f"{variable} = {found};")
    null = f"{kind.object}_handle(NULL)"
    is_good = f"({name} = {found})" + (f" || {handle} == {null}" if "nullable" in modifiers else "")
    checks = [given(argument, f"abi_{name}")] * argument.is_written
    checks.append(f'check_handle({is_good}, {handle}, "{name}", {kind.error})')
    return Code(f"{variable};", checks + [kind.check.format(name)] * bool(kind.check),
                store=f"{handle} = {null};" if "free" in modifiers else "")


def status_code(argument: Argument) -> Code:
    name = argument.name
    if "out" in argument.modifiers:
        return Code(f"struct status {name}[1] = {{ EMPTY_STATUS }};",
                    [f'check_status_given(abi_{name}, "{name}")'],
                    store=f"status_report(abi_{name}, {name});")
    return Code(f"struct status {name}[1];", [f"check_status(abi_{name})"],
                f"*{name} = status_from(abi_{name});",
                f"status_store(abi_{name}, {name});" if argument.is_written else "")


def value_code(argument: Argument, is_large: bool) -> Code:
    name, kind = argument.name, argument.kind
    is_checked = not argument.modifiers & {"lazy", "nullable"}
    if not argument.is_written:
        return Code(checks=[kind.check.format(name)] * (is_checked and bool(kind.check)))
    if not kind.large_type:
        is_needed = is_checked and argument.kind_name != "buffer"
        return Code(checks=[given(argument, name)] * is_needed)
    is_int = c_type(argument, is_large) == "int *"
    return Code(f"MPI_Count {name}[1] = {{ 0 }};", [given(argument, f"abi_{name}")],
                f"*{name} = *abi_{name};" if "inout" in argument.modifiers else "",
                f"*abi_{name} = {f'int_or_undefined(*{name})' if is_int else f'*{name}'};")


def convert_numbers(argument: Argument, code: Code) -> None:
    """An input is converted before its checks, and an output in place."""
    name, numbers, length = argument.name, argument.kind.numbers, argument.length
    if argument.is_written and length is not None:
        code.store = f"for (int i = 0; i < ({length}); i++) {name}[i] = {numbers}_to({name}[i]);"
    elif argument.is_written:
        guard = f"if ({name}) " * ("nullable" in argument.modifiers)
        code.store = f"{guard}*{name} = {numbers}_to(*{name});"
    elif length is not None:
        code.declare = f"int *{name} freed_on_return = NULL;"
        code.checks = [check_array(argument, f"abi_{name}"),
                       f"numbers_from(&{name}, abi_{name}, {length}, {numbers}_from)"]
    else:
        code.declare = f"const int {name} maybe_unused = {numbers}_from(abi_{name});"


def convert(argument: Argument, function: Function, code: Code) -> None:
    """Without a datatype, a buffer is a mere address, and cannot be MPI_IN_PLACE."""
    has_type = any(each.kind_name == "datatype" for each in function.arguments)
    if argument.kind.numbers:
        convert_numbers(argument, code)
    elif argument.kind_name == "buffer" and has_type:
        name = argument.name
        code.declare = f"{declarator(argument, False, name)} = buffer_from(abi_{name});"


def code_for(argument: Argument, function: Function, abi: Abi) -> Code:
    if "unsupported" in function.flags:
        return Code()
    if "raw" in function.flags:
        code = Code()
    elif argument.kind.form:
        code = buffer_code(argument, abi)
    elif argument.length is not None:
        code = array_code(argument)
    elif argument.kind.object:
        code = object_code(argument)
    elif argument.kind_name == "status":
        code = status_code(argument)
    else:
        code = value_code(argument, function.is_large)
    if abi.converts:
        convert(argument, function, code)
    if argument.condition and code.store:
        code.store = f"if ({argument.condition}) {code.store}"
    elif argument.condition:
        code.checks = [f"({argument.condition} ? {check} : MPI_SUCCESS)" for check in code.checks]
    return code


def error_owner(function: Function) -> Argument | None:
    """The first communicator or window among the inputs has the error handler; or else a file."""
    owners = ("file",) if "on_file" in function.flags else ("comm", "window")
    return next((each for each in function.arguments if each.kind.object in owners
                 and not each.modifiers & {"out", "lazy"}), None)


def raising(function: Function, prefix: str, error: str) -> str:
    owner = error_owner(function)
    if "returns_errors" in function.flags:
        return f"error_in_call({error}, call)"
    if not owner:
        return f"raise_on_{'file' if 'on_file' in function.flags else 'comm'}(NULL, call, {error})"
    handle, kind = prefix + owner.name, owner.kind.object
    found = f"{handle} ? {kind}_find(*{handle}) : NULL" if owner.is_written \
        else f"{kind}_find({handle})"
    return f"raise_on_{kind}({found}, call, {error})"


def returning(code: str, abi: Abi) -> str:
    return f"return code_to({code});" if abi.converts else f"return {code};"


def statements(function: Function, codes: dict[Argument, Code], abi: Abi) -> list[str]:
    """The owner of the errors is checked first, since other checks depend on it."""
    clauses, owner = function.clauses, error_owner(function)
    if "unsupported" in function.flags:
        return [returning(raising(function, "", "refuse_call()"), abi)]
    if "returns" in clauses:
        return [f"{clauses['then']};"]
    # No communicator is found outside MPI_Init() and MPI_Finalize(), which covers that check.
    is_covered = "anytime" in function.flags or (owner and owner.kind.object == "comm")
    checks = [] if is_covered else ["check_running()"]
    checks += [check for argument in sorted(codes, key=lambda each: each != owner)
               for check in codes[argument].checks]
    checks += [clauses["check"]] if "check" in clauses else []
    # A blocking call shares its twin's clauses, which tell the two apart by this variable.
    lines = ["struct request **const request = NULL;"] * ("nonblocking" in clauses)
    lines += [codes[each].declare for each in sorted(codes, key=lambda each: bool(each.kind.form))]
    lines += ["int err = " + (" ?:\n\t\t  ".join(checks) or "MPI_SUCCESS") + ";"]
    refuse = ["if (unlikely(err))", "\t" + returning(raising(function, "abi_", "err"), abi)]
    lines += refuse * bool(checks) + [code.load for code in codes.values()]
    if "call" in clauses:
        lines += [f"err = {clauses['call']};"]
    lines += [code.store for each, code in codes.items() if "always" in each.modifiers]
    lines += refuse * ("call" in clauses) + [f"{clauses['then']};" if "then" in clauses else ""]
    lines += [code.store for each, code in codes.items() if "always" not in each.modifiers]
    return [line for line in lines if line] + [returning("err", abi)]


def definition(head: str, function: Function, body: list[str]) -> list[str]:
    call = f'const char *const call maybe_unused = "{function.name.replace("MPII_", "MPI_")}";'
    return [head, "{", *(f"\t{line}" for line in [call, *body]), "}"]


def entry_point(function: Function, abi: Abi) -> list[str]:
    codes = {argument: code_for(argument, function, abi) for argument in function.arguments}
    plain = [argument.name for argument in function.arguments]
    names = ["abi_" * bool(code.declare) + each.name for each, code in codes.items()]
    body = statements(function, codes, abi)
    defined, *aliases = exported_names(function)
    lines = [f"exported {line}" for line in declarations(function)]
    if "unsupported" in function.flags:  # the selftests tell a stub by its static name
        defined, aliases = f"unsupported_{function.name}", [defined, *aliases]
        lines += definition("static " + prototype(function, defined, names), function, body)
    elif "fast" in function.clauses:
        general = f"general_{function.name}"
        lines += definition("static noinline " + prototype(function, general, names), function,
                            body)
        lines += definition(prototype(function, defined, plain), function, [
            "int result;", f"if (likely({function.clauses['fast']}))", "\treturn result;",
            f"return {general}({', '.join(plain)});"])
    else:
        lines += definition(prototype(function, defined, names), function, body)
    return lines + [f'extern __typeof__({name}) {name} __attribute__((weak, alias("{defined}")));'
                    for name in aliases] + [""]


def entries(functions: list[Function], abi: Abi) -> str:
    lines = ["/* Written by lib/mpi/api/generate.py: edit the description instead. */",
             f'#include "lib/mpi/abi/{abi.folder}/entry.h"', ""]
    for function in functions:
        lines += [] if "by_hand" in function.flags else entry_point(function, abi)
    return "\n".join(lines)


def header(functions: list[Function], template: str, abi: Abi) -> str:
    lines = []
    declared = filter(abi.declares, functions)
    for section, members in groupby(declared, lambda function: function.section):
        lines += ["", f"/* {section} */"]
        lines += [line for function in members for line in declarations(function)]
    return template.replace("@FUNCTIONS@", "\n".join(lines[1:]))


def beside_core(template: str, constants: Path) -> str:
    """Makes a header that can be compiled together with the core's constants.

    The core's types replace the ABI's, and the ABI's number for MPI_NAME becomes ABI_MPI_NAME.
    """
    core = set(re.findall(r"\bMPI_\w+", constants.read_text()))
    text = re.sub(r"typedef \w+ (\w+);\n", lambda found: found[0] * (found[1] not in core),
                  template)
    text = re.sub(r"\bMPI_[A-Z0-9_]+\b", lambda found: "ABI_" * (found[0] in core) + found[0],
                  text)
    return f"#include <{constants.name}>\n{text}"


def version_script(functions: list[Function], template: str) -> str:
    names = (name for function in functions for name in exported_names(function))
    return template.replace("@FUNCTIONS@", "\n".join(f"\t\t{name};" for name in names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abi", choices=ABIS, default="mpich")
    parser.add_argument("--header", type=Path, metavar="TEMPLATE",
                        help="write this template with the prototypes in place of @FUNCTIONS@")
    parser.add_argument("--beside", type=Path, metavar="CONSTANTS",
                        help="make the header the library's own, which has the core's numbers too")
    parser.add_argument("--symbols", type=Path, metavar="TEMPLATE",
                        help="write this version script with the names in place of @FUNCTIONS@")
    parser.add_argument("descriptions", type=Path, nargs="+")
    options = parser.parse_args()
    abi = ABIS[options.abi]
    try:
        functions = [each for each in read(options.descriptions) if each.name not in abi.left_out]
    except DescriptionError as error:
        sys.exit(str(error))
    if options.header:
        template = options.header.read_text()
        if options.beside:
            template = beside_core(template, options.beside)
        sys.stdout.write(header(functions, template, abi))
    elif options.symbols:
        sys.stdout.write(version_script(functions, options.symbols.read_text()))
    else:
        sys.stdout.write(entries(functions, abi))


if __name__ == "__main__":
    main()
