# SPDX-License-Identifier: MIT
"""Takes Fortran's constants from C's header."""
import re
from dataclasses import dataclass, replace
from typing import Iterator

from .routines import HANDLES

MACRO = re.compile(r"^#define (MPIX?_\w+) (.+)$", re.MULTILINE)
NUMBER = re.compile(r"[( ]*(?:(?P<type>MPI_\w+)\))?[( ]*(?P<value>-?(?:0x[\da-fA-F]+|\d+))\)*")
ONLY_IN_C = re.compile(r"MPI_T_\w+|MPI_F_\w+")
# With gfortran a kind is a size. glue.h asserts these.
KINDS = {"MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_COUNT_KIND": 8, "MPI_OFFSET_KIND": 8}


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    c_type: str = "int"

    @property
    def is_handle(self) -> bool:
        return self.c_type in HANDLES


def macros_in(header: str) -> Iterator[Constant]:
    """Addresses and functions are no numbers, and are left out."""
    known: dict[str, Constant] = {}
    for name, text in MACRO.findall(header):
        if text.strip() in known:
            known[name] = replace(known[text.strip()], name=name)
        elif number := NUMBER.fullmatch(text.strip()):
            value = int(number["value"], 0)
            if number["type"] in HANDLES and value >= 1 << 31:
                value -= 1 << 32
            known[name] = Constant(name, value, number["type"] or "int")
    yield from known.values()


def enumerators_in(header: str) -> Iterator[Constant]:
    for members in re.findall(r"\benum\s*\w*\s*{([^}]*)}", header):
        value = -1
        for name, given in re.findall(r"(MPI\w+)(?:\s*=\s*([-\w]+))?", members):
            value = int(given, 0) if given else value + 1
            yield Constant(name, value)


def constants_in(header: str) -> list[Constant]:
    in_c = {each.name: each for each in [*macros_in(header), *enumerators_in(header)]}
    constants = [Constant(name, value) for name, value in KINDS.items()]
    constants.append(Constant("MPI_STATUS_SIZE", in_c["MPI_F_STATUS_SIZE"].value))
    constants += [Constant(f"MPI_{field}", in_c[f"MPI_F_{field}"].value + 1)
                  for field in ("SOURCE", "TAG", "ERROR")]
    for name, constant in in_c.items():
        if name.startswith("MPI_MAX_"):  # a string has no null character at its end
            constants.append(replace(constant, value=constant.value - 1))
        elif not ONLY_IN_C.fullmatch(name):
            constants.append(constant)
    return constants
