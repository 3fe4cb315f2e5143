# SPDX-License-Identifier: MIT
"""Message sizes, as people type and read them."""
import re

LARGEST = 64 << 20
MPI_LIMIT = 2**31 - 1


def parse(text: str) -> int:
    match = re.fullmatch(r"(\d+) *(?:([kmg])i?)?b?", text.strip().lower())
    if not match:
        raise ValueError(f"'{text}' is not a size such as 512, 64k or 1MiB")
    size = int(match[1]) << 10 * " kmg".index(match[2] or " ")
    if size > MPI_LIMIT:
        raise ValueError(f"'{text}' is more than MPI can count, {MPI_LIMIT} bytes")
    return size


def ladder(first: int, last: int) -> list[int]:
    """The two ends, and between them the powers of two and the points halfway."""
    rungs = {factor << shift for factor in (1, 3) for shift in range(31)}
    return sorted(size for size in rungs | {first, last} if first <= size <= last)


def parse_list(text: str) -> list[int]:
    """Reads sizes and ranges, such as 8,1k-64k."""
    sizes: set[int] = set()
    for item in text.split(","):
        first, dash, last = item.partition("-")
        found = ladder(parse(first), parse(last if dash else first))
        if not found:
            raise ValueError(f"the range '{item}' runs backwards")
        sizes.update(found)
    return sorted(sizes)


def name(size: int) -> str:
    for shift, unit in ((20, "MiB"), (10, "KiB")):
        if size >> shift and size % (1 << shift - 1) == 0:
            return f"{size / (1 << shift):g} {unit}"
    return f"{size} B"
