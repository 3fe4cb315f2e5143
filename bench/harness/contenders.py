# SPDX-License-Identifier: MIT
"""Finds the MPIs of this machine, and knows how to build for each and start its jobs."""
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .commands import Failure, output_of, say
from .results import OURS

ROOT = Path(__file__).resolve().parents[2]
COMPILER = shlex.split(os.environ.get("CC", "cc"))
DEBIAN_SUFFIXES = (".mpich", ".openmpi")
OPEN_MPI_ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# Keeps UCX from probing for network cards.
PEER_ENVIRONMENT = {"UCX_TLS": "self,sm"}


@dataclass
class Contender:
    name: str
    version: str
    flags: list[str]  # the compiler's
    launcher: list[str | Path]
    has_mpich_abi: bool
    environment: dict[str, str] = field(default_factory=dict)

    def compile(self, source: Path, folder: Path, libraries: Sequence[str] = ()) -> Path:
        return compile_program(source, folder / self.name, [*self.flags, *libraries])

    def launch(self, nr_ranks: int) -> list[str | Path]:
        """Ranks get a core each, as under mu-run, unless there is one rank or too few cores."""
        options = []
        if self.name != OURS:
            options = ["--bind-to", "core" if 1 < nr_ranks <= count_cores() else "none"]
        if not self.has_mpich_abi and nr_ranks > count_cores():
            options.append("--oversubscribe")
        return [*self.launcher, *options, "-n", str(nr_ranks)]

    def library_folders(self) -> list[Path]:
        return [Path(flag[2:]) for flag in self.flags if flag.startswith("-L")]

    def mpi_libraries(self) -> list[Path]:
        """Those that a packaged program asks for: C's, and Open MPI's for Fortran."""
        names = (("libmpich.so.12", "libmpi.so.12") if self.has_mpich_abi else
                 ("libmpi.so.40", "libmpi_mpifh.so.40"))
        return [folder / name for folder in self.library_folders() for name in names
                if (folder / name).exists()]


def compile_program(source: Path, folder: Path, flags: Sequence[str]) -> Path:
    """All get the same compiler and options, which their own mpicc would not give them."""
    program = folder / source.stem
    folder.mkdir(parents=True, exist_ok=True)
    # Each library shifts the program's code, and a loop across two lines runs at half speed.
    output_of([*COMPILER, "-O2", "-falign-loops=64", "-g", "-w",
               "-pthread", "-D_GNU_SOURCE", source, "-o", program,
               *flags, "-lm"])
    return program


def count_cores() -> int:
    lists = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
             for cpu in os.sched_getaffinity(0))
    return len({path.read_text() if path.exists() else path for path in lists})


def flags_of(mpicc: Path) -> list[str]:
    flags = [word for word in shlex.split(output_of([mpicc, "-show"]))
             if word.startswith(("-I", "-L", "-l"))]
    if not any(Path(flag[2:], "mpi.h").exists() for flag in flags if flag.startswith("-I")):
        raise Failure("its mpi.h is not installed")
    return flags + [f"-Wl,-rpath,{flag[2:]}" for flag in flags if flag.startswith("-L")]


def softmu(build: Path) -> Contender:
    mu_run = build / "bin/mu-run"
    version = "SoftMU " + output_of([mu_run, "--version"]).split()[-1]
    if (ROOT / ".git").exists() and shutil.which("git"):
        version += f" ({output_of(['git', '-C', ROOT, 'describe', '--always', '--dirty']).strip()})"
    return Contender(OURS, version, flags_of(build / "bin/mpicc"), [mu_run], True)


def open_mpi(mpicc: Path, mpiexec: Path, version: str) -> list[Contender]:
    components = output_of([mpiexec.with_name("ompi_info"), "--parsable"])
    shared_memory = "vader" if "mca:btl:vader:" in components else "sm"
    launcher: list[str | Path] = [mpiexec, "--mca", "btl", f"self,{shared_memory}",
                                  "--mca", "osc", "^ucx", "--mca", "pml"]
    own = Contender("ompi-sm", f"Open MPI {version}", flags_of(mpicc), [*launcher, "ob1"], False,
                    PEER_ENVIRONMENT | OPEN_MPI_ENVIRONMENT)
    if "mca:pml:ucx:" not in components:
        return [own]
    launcher += "ucx --mca pml_ucx_tls any --mca pml_ucx_devices any".split()
    return [own, replace(own, name="ompi-ucx", launcher=launcher,
                         version=f"{own.version} on UCX {ucx_version(own)}".strip())]


def ucx_version(contender: Contender) -> str:
    for folder in contender.library_folders():
        if (description := folder / "pkgconfig/ucx.pc").exists():
            return "".join(re.findall(r"^Version: *(\S+)", description.read_text(), re.M))
    return ""


def identify(mpicc: Path) -> list[Contender]:
    mpiexec = mpicc.with_name("mpiexec" + mpicc.suffix)
    banner = output_of([mpiexec, "--version"])
    if match := re.search(r"HYDRA build details:\s*Version:\s*(\S+)", banner):
        return [Contender("mpich", f"MPICH {match[1]}", flags_of(mpicc),
                          [mpiexec, "-hosts", "127.0.0.1"], True, PEER_ENVIRONMENT)]
    if match := re.search(r"\((?:Open MPI|OpenRTE)\) (\S+)", banner):
        return open_mpi(mpicc, mpiexec, match[1])
    raise Failure("it is neither MPICH nor Open MPI")


def compilers_in(path: str | None) -> list[Path]:
    """Debian's plain mpicc is a link to one of the others, and need not match its mpiexec."""
    found = [Path(mpicc).absolute() for suffix in (*DEBIAN_SUFFIXES, "")
             if (mpicc := shutil.which("mpicc" + suffix, path=path))]
    return [mpicc for i, mpicc in enumerate(found)
            if not any(mpicc.samefile(earlier) for earlier in found[:i])]


def peers_of(compilers: list[Path]) -> list[Contender]:
    peers: list[Contender] = []
    for mpicc in compilers:
        try:
            peers += identify(mpicc)
        except Failure as failure:
            say(f"{mpicc} is left out: {failure}")
    return peers


def find(build: Path, prefixes: list[Path]) -> list[Contender]:
    """SoftMU, then the peers under the prefixes or, with none, those on PATH."""
    found = [softmu(build)] + ([] if prefixes else peers_of(compilers_in(None)))
    for prefix in prefixes:
        peers = peers_of(compilers_in(str(prefix / "bin")))
        if not peers:
            raise Failure(f"{prefix}/bin has no mpicc and mpiexec of MPICH or Open MPI")
        found += peers
    names = [contender.name for contender in found]
    for i, contender in enumerate(found):
        if earlier := names[:i].count(contender.name):
            contender.name += f"-{earlier + 1}"
    return found
