# SPDX-License-Identifier: MIT
"""usage: compare.py OURS THEIRS

Prints where two modules that gfortran has compiled differ, in the constants and the procedures that
both have. The last line counts what was compared.
"""
import gzip
import re
import sys


def read_symbols(path):
    """A module is a few lists. The last but one has six items for each symbol."""
    text = gzip.open(path, "rt").read().split("\n", 1)[1]
    stack = [[]]
    for token in re.findall(r"[()]|'[^']*'|[^\s()']+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            done = stack.pop()
            stack[-1].append(done)
        else:
            stack[-1].append(token.strip("'"))
    items = stack[0][-2]
    return {items[i]: (items[i + 1].lower(), items[i + 5]) for i in range(0, len(items), 6)}


def describe_dummy(symbols, number):
    name, (attributes, _, kind, _, _, _, shape, *_) = symbols[number]
    if attributes[0] == "PROCEDURE":
        return name, "procedure"
    if "NO_ARG_CHECK" in attributes or kind[0] == "ASSUMED":
        return name, "choice"
    detail = symbols[kind[1]][0] if kind[0] == "DERIVED" else kind[1]
    return name, f"{kind[0]}({detail}) rank {shape[0] if shape else 0}"


def numbers_in(value):
    """An integer's value, or a handle's."""
    if value[:1] == ["CONSTANT"]:
        return [value[3]]
    return [number for part in value if isinstance(part, list) for number in numbers_in(part)]


def describe(path):
    """Specific names are the standard's, but for how they mark large counts."""
    symbols, found = read_symbols(path), {}
    for name, symbol in symbols.values():
        attributes = symbol[0]
        if not name.startswith("mpi_") or "DUMMY" in attributes:
            continue
        if attributes[0] == "PARAMETER":
            found[name] = numbers_in(symbol[6])
        elif attributes[0] == "PROCEDURE" and attributes[3] == "BODY" and symbol[5]:
            name = re.sub(r"_f08(ts)?(_large)?$", lambda end: "_c" * bool(end[2]), name)
            found[name] = [describe_dummy(symbols, number) for number in symbol[5]]
    return found


def main():
    ours, theirs = describe(sys.argv[1]), describe(sys.argv[2])
    shared = sorted(ours.keys() & theirs.keys())
    for name in shared:
        if ours[name] != theirs[name]:
            pairs = [pair for pair in zip(ours[name], theirs[name]) if pair[0] != pair[1]]
            print(name, *(pairs or ["has another number of arguments"]))
    print(len(shared))


main()
