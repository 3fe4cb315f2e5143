# SPDX-License-Identifier: MIT
"""Reads a description of MPI's functions. The head of mpi.api explains the format."""
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator

from kinds import KINDS, Kind

MODIFIERS = {"out", "inout", "free", "always", "lazy", "nullable"}
FLAGS = {"anytime", "by_hand", "no_large", "on_file", "raw", "returns_errors", "undeclared",
         "unsupported"}
CLAUSES = {"call", "check", "fast", "flags", "nonblocking", "returns", "then"}
ARGUMENT = re.compile(r"(?P<name>\w+)(?:: (?P<words>[\w ]+?)(?:\((?P<operands>.*?)\))?"
                      r"(?:\[(?P<length>.*?)\])?(?: if (?P<condition>.+))?)?")


class DescriptionError(Exception):
    pass


@dataclass(frozen=True)
class Argument:
    name: str
    kind_name: str
    modifiers: frozenset[str] = frozenset()
    operands: tuple[str, ...] = ()
    length: str | None = None  # of an array; "" if the core knows it
    condition: str = ""

    @property
    def kind(self) -> Kind:
        return KINDS[self.kind_name]

    @property
    def is_written(self) -> bool:
        return bool(self.modifiers & {"out", "inout", "free"})


@dataclass(frozen=True)
class Function:
    name: str
    arguments: tuple[Argument, ...]
    flags: frozenset[str]
    clauses: dict[str, str] = field(default_factory=dict)
    section: str = ""
    is_large: bool = False  # it is a _c form
    is_variadic: bool = False


def split_arguments(text: str) -> list[str]:
    """Splits at the commas that no parentheses enclose."""
    return [part.strip() for part in re.split(r",(?![^(]*\))", text) if part.strip()]


def parse_argument(text: str) -> Argument:
    match = ARGUMENT.fullmatch(text)
    if not match:
        raise DescriptionError(f"cannot read the argument '{text}'")
    *modifiers, kind = (match["words"] or match["name"]).split()
    if kind not in KINDS:
        raise DescriptionError(f"'{kind}' is no kind in kinds.py")
    check_words(modifiers, MODIFIERS, "modifier")
    operands = tuple(split_arguments(match["operands"] or ""))
    if len(operands) != KINDS[kind].nr_operands:
        raise DescriptionError(f"'{text}' has {len(operands)} operands, "
                               f"and its kind takes {KINDS[kind].nr_operands}")
    return Argument(match["name"], kind, frozenset(modifiers), operands, match["length"],
                    match["condition"] or "")


def check_words(words: list[str], known: set[str], noun: str, hint: str = "") -> None:
    for word in words:
        if word not in known:
            listed = ", ".join(sorted(known))
            raise DescriptionError(f"'{word}' is no {noun}: there are {listed}{hint}")


def parse_arguments(texts: list[str]) -> tuple[Argument, ...]:
    """A buffer's operands are checked with it, and so are lazy."""
    arguments = [parse_argument(text) for text in texts]
    if len({each.name for each in arguments}) < len(arguments):
        raise DescriptionError("an argument's name is given twice")
    operands = [name for each in arguments if each.kind.form for name in each.operands]
    check_words(operands, {each.name for each in arguments}, "argument")
    return tuple(replace(each, modifiers=each.modifiers | {"lazy"}) if each.name in operands
                 else each for each in arguments)


def forms_of(function: Function) -> Iterator[Function]:
    """Gives the function, its non-blocking twin if it has one, and their _c forms."""
    forms = [function]
    if "nonblocking" in function.clauses:
        clauses = {key: text for key, text in function.clauses.items() if key != "fast"}
        request = Argument("request", "request", frozenset({"out", "always"}))
        forms.append(replace(function, name=clauses.pop("nonblocking"), clauses=clauses,
                             arguments=(*function.arguments, request)))
    for form in forms:
        yield form
        if "no_large" not in form.flags and any(each.kind.large_type for each in form.arguments):
            yield replace(form, name=form.name + "_c", is_large=True)


def parse_entry(lines: list[str], section: str, section_flags: list[str]) -> Iterator[Function]:
    head = re.fullmatch(r"(MPI\w+(?:, MPI\w+)*)\((.*)\)", lines[0])
    if not head:
        raise DescriptionError("an entry begins with names, and arguments in parentheses; "
                               "two tabs continue a line")
    clauses = {key: text.strip() for key, _, text in (line.partition(" ") for line in lines[1:])}
    check_words(list(clauses), CLAUSES, "clause", "; two tabs continue a line")
    if len(clauses) < len(lines) - 1:
        raise DescriptionError("a clause is given twice")
    for key, text in clauses.items():
        if not text:
            raise DescriptionError(f"the clause '{key}' is empty")
    flags = section_flags + clauses.pop("flags", "").split()
    check_words(flags, FLAGS, "flag")
    if "returns" in clauses and "then" not in clauses and not {"by_hand", "unsupported"} & {*flags}:
        raise DescriptionError("'returns' needs a 'then'")
    texts = split_arguments(head[2])
    arguments = parse_arguments([text for text in texts if text != "..."])
    for name in head[1].split(", "):
        yield from forms_of(Function(name, arguments, frozenset(flags), clauses, section,
                                     is_variadic="..." in texts))


def entries_in(text: str) -> Iterator[tuple[int, list[str]]]:
    """Gives each entry's line number, and its head and clauses with their continuations."""
    start = 0
    lines: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        words = " ".join(line.split())
        if not words or words.startswith("#"):
            continue
        if line.startswith("\t\t") and lines:
            lines[-1] += " " + words
            continue
        if not line[0].isspace():
            if lines:
                yield start, lines
            start, lines = number, []
        lines.append(words)
    if lines:
        yield start, lines


def read(paths: list[Path]) -> list[Function]:
    functions: dict[str, Function] = {}
    for path in paths:
        section, flags = "", ""
        for number, lines in entries_in(path.read_text(encoding="utf-8-sig")):
            if lines[0].startswith("["):
                if lines[1:]:
                    raise DescriptionError(f"{path}:{number}: a section takes no clauses")
                section, _, flags = lines[0].strip("[]").partition(":")
                continue
            try:
                for function in parse_entry(lines, section, flags.split()):
                    if functions.setdefault(function.name, function) is not function:
                        raise DescriptionError(f"{function.name} is described twice")
            except DescriptionError as error:
                raise DescriptionError(f"{path}:{number}: {error}") from None
    return list(functions.values())
