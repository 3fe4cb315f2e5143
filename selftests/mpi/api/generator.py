# SPDX-License-Identifier: MIT
"""The cases of generator_native.sh."""
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT, BUILD = Path(os.environ["ROOT"]), Path(os.environ["BUILD"])

TRIAL = """\
[Trials]
# A comment.
MPI_Trial(buf: data(count, datatype), count, datatype, dest, tag, comm,
\t\tbytes: out count)
\tcheck\t(tag == 7 ? fail(MPI_ERR_OTHER, "seven") :
\t\tMPI_SUCCESS)
\tthen\t*bytes = buf.bytes
"""

TRIAL_PROGRAM = r"""
#include "selftests/support/check.h"

static int handled;

static void handle(MPI_Comm *comm, int *code, ...)
{
    handled++;
}

static void refused(int code, int wanted, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int class, length;

    MPI_Error_class(code, &class);
    CHECK_EQ(class, wanted);
    MPI_Error_string(code, text, &length);
    CHECK(strstr(text, "MPI_Trial") && strstr(text, words));
}

int main(void)
{
    MPI_Errhandler handler;
    int data[2], bytes = 0;
    MPI_Count large;
    MPI_Comm comm;

    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    CHECK(!MPI_Trial(data, 2, MPI_INT, 0, 0, comm, &bytes) && bytes == 8);
    CHECK(!PMPI_Trial_c(data, 1LL << 32, MPI_INT, 0, 0, comm, &large) && large == 1LL << 34);
    CHECK(!MPI_Trial(data, 1 << 30, MPI_INT, 0, 0, comm, &bytes) && bytes == MPI_UNDEFINED);
    refused(MPI_Trial(NULL, 2, MPI_INT, 0, 0, comm, &bytes), MPI_ERR_BUFFER, "buf");
    refused(MPI_Trial(data, -1, MPI_INT, 0, 0, comm, &bytes), MPI_ERR_COUNT, "count");
    refused(MPI_Trial(data, 2, MPI_SUM, 0, 0, comm, &bytes), MPI_ERR_TYPE, "datatype");
    refused(MPI_Trial(data, 2, MPI_INT, 1, 0, comm, &bytes), MPI_ERR_RANK, "dest");
    refused(MPI_Trial(data, 2, MPI_INT, 0, -5, comm, &bytes), MPI_ERR_TAG, "tag");
    refused(MPI_Trial(data, 2, MPI_INT, 0, 7, comm, &bytes), MPI_ERR_OTHER, "seven");
    refused(MPI_Trial_c(data, 2, MPI_INT, 0, 0, comm, NULL), MPI_ERR_ARG, "bytes");
    CHECK_EQ(handled, 7);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    refused(MPI_Trial(data, 2, MPI_INT, 0, 0, MPI_COMM_NULL, &bytes), MPI_ERR_COMM, "comm");
    CHECK_EQ(handled, 7);
    return MPI_Finalize();
}
"""


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, *command):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=100)

    def output(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def generate(self, text, *options):
        (self.folder / "trial.api").write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.execute(sys.executable, ROOT / "lib/mpi/api/generate.py", *options, "trial.api")

    def entries(self, text):
        return self.output(self.generate(text))

    def header(self, text):
        (self.folder / "template").write_text("@FUNCTIONS@")
        return self.output(self.generate(text, "--header", "template"))

    def prototypes(self, text):
        return [line for line in self.header(text).splitlines() if " MPI_" in line.split("(")[0]]

    def names(self, text):
        return re.findall(r" (P?MPI\w+)\(", self.header(text))

    def refused(self, text, cause, line=3):
        """The mistake follows a good entry and an empty line."""
        with self.subTest(text):
            result = self.generate("MPI_Good()\n\n" + text)
            self.assertRegex(result.stderr, rf"\Atrial\.api:{line}: .*{cause}.*\n\Z")
            self.assertEqual((result.returncode, result.stdout), (1, ""))


class Forms(Case):
    def test_twins_and_large_forms(self):
        self.assertEqual(self.prototypes("MPI_A(count, comm)\n\tnonblocking MPI_Ia\n"), [
            "int MPI_A(int count, MPI_Comm comm);",
            "int MPI_A_c(MPI_Count count, MPI_Comm comm);",
            "int MPI_Ia(int count, MPI_Comm comm, MPI_Request *request);",
            "int MPI_Ia_c(MPI_Count count, MPI_Comm comm, MPI_Request *request);"])

    def test_only_counts_make_a_large_form(self):
        self.assertEqual(self.names("MPI_A(n: int, at: aint)"), ["MPI_A", "PMPI_A"])
        self.assertEqual(self.names("MPI_A(count)\n\tflags no_large"), ["MPI_A", "PMPI_A"])

    def test_several_names(self):
        self.assertEqual(self.names("MPI_A, MPII_B()"), ["MPI_A", "PMPI_A", "MPII_B"])

    def test_arrays_and_outputs(self):
        self.assertEqual(self.prototypes("MPI_A(n: count[], at: displacement[], to: out bytes)"), [
            "int MPI_A(const int *n, const int *at, MPI_Aint *to);",
            "int MPI_A_c(const MPI_Count *n, const MPI_Aint *at, MPI_Count *to);"])

    def test_other_prototypes(self):
        self.assertEqual(self.prototypes("MPI_A()\n\treturns double\n\tthen return 0\n"
                                         "MPI_B(level: int, ...)\n"
                                         "MPI_C(status, buffer: out buffer, info: free info)"), [
            "double MPI_A(void);", "int MPI_B(int level, ...);",
            "int MPI_C(const MPI_Status *status, void *buffer, MPI_Info *info);"])

    def test_what_is_left_out(self):
        text = "[Later: undeclared]\nMPI_A()\n[Now]\nMPI_B()\n\tflags by_hand\n"
        self.assertEqual(self.names(text), ["MPI_B", "PMPI_B"])
        self.assertEqual(set(re.findall(r"MPI_[AB]\b", self.entries(text))), {"MPI_A"})

    def test_a_twin_has_no_fast_path(self):
        text = self.entries("MPI_A(comm)\n\tnonblocking MPI_Ia\n\tfast quick()\n\tcall work()")
        self.assertEqual((text.count("quick()"), text.count("work()")), (1, 2))


class Owners(Case):
    def check(self, arguments, wanted, clauses=""):
        text = self.entries(f"MPI_A({arguments})\n\tcall work()\n{clauses}")
        self.assertEqual(set(re.findall(r"return (\w+\(.*);", text)), {wanted})

    def test_the_first_input_owns_errors(self):
        self.check("tag, a: comm, b: comm", "raise_on_comm(comm_find(abi_a), call, err)")
        self.check("win, comm", "raise_on_window(window_find(abi_win), call, err)")
        self.check("win: out win, comm", "raise_on_comm(comm_find(abi_comm), call, err)")
        self.check("a: lazy comm, b: comm", "raise_on_comm(comm_find(abi_b), call, err)")

    def test_a_handle_that_is_freed_may_be_missing(self):
        self.check("w: free win", "raise_on_window(abi_w ? window_find(*abi_w) : NULL, call, err)")

    def test_no_owner(self):
        self.check("group, new: out comm", "raise_on_comm(NULL, call, err)")
        self.check("comm", "error_in_call(err, call)", "\tflags returns_errors")

    def test_the_owner_is_checked_first(self):
        text = self.entries("MPI_A(dest, comm)")
        self.assertLess(text.index("check_handle("), text.index("check_dest("))


class Trial(Case):
    def test_it_compiles_and_refuses_bad_arguments(self):
        """The core's symbols are hidden in libmpi.so, so the program links its objects."""
        (self.folder / "trial.c").write_text(self.entries(TRIAL) + TRIAL_PROGRAM)
        sources = [path.relative_to(ROOT) for path in ROOT.glob("lib/mpi/**/*.c")
                   if path.parent.name not in ("standard", "fortran")]
        objects = [BUILD / "obj" / path.with_suffix(".o")
                   for path in [*sources, Path("lib/mpi/entries.c"), Path("lib/util/parse.c")]]
        includes = [ROOT, ROOT / "uapi", ROOT / "lib/pami/include", ROOT / "lib/mpi/include",
                    BUILD / "gen"]
        self.output(self.execute(
            "cc", "-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Werror", "-pthread", "-o", "trial",
            *(f"-I{path}" for path in includes), "trial.c", *objects, f"-L{BUILD}/lib", "-lpami",
            "-lm",
            f"-Wl,-rpath,{BUILD}/lib"))
        self.output(self.execute(BUILD / "bin/mu-run", "-n", "1", "./trial"))


class StandardAbi(Case):
    def standard(self, text, *options):
        return self.output(self.generate(text, "--abi", "standard", *options))

    def test_only_it_converts(self):
        text = "MPI_A(root, comm, provided: out thread_level)\n\tcall work(root, provided)"
        for words in "rank_from(abi_root)", "thread_level_to(*provided)", "code_to(raise_on_comm(":
            self.assertIn(words, self.standard(text))
            self.assertNotIn(words, self.entries(text))

    def test_only_a_buffer_with_a_type_can_be_in_place(self):
        self.assertIn("buffer_from(abi_at)", self.standard("MPI_A(at: buffer, datatype)"))
        self.assertNotIn("buffer_from", self.standard("MPI_A(at: buffer)"))

    def test_it_declares_all_that_it_has(self):
        (self.folder / "template").write_text("@FUNCTIONS@")
        text = self.standard("MPI_A, MPI_Address()\n\tflags undeclared", "--header", "template")
        self.assertEqual(re.findall(r" (MPI\w+)\(", text), ["MPI_A"])

    def test_the_header_beside_the_core(self):
        (self.folder / "template").write_text("typedef short MPI_Aint;\ntypedef int MPI_Op;\n"
                                              "MPI_Aint MPI_ROOT MPI_ROOTS\n")
        (self.folder / "core.h").write_text("typedef long MPI_Aint;\n#define MPI_ROOT 1\n")
        self.assertEqual(self.standard("", "--header", "template", "--beside", "core.h"),
                         "#include <core.h>\ntypedef int MPI_Op;\n"
                         "MPI_Aint ABI_MPI_ROOT MPI_ROOTS\n")


class Mistakes(Case):
    def test_heads(self):
        self.refused("Send(comm)", "begins with names")
        self.refused("MPI_A(comm", "parentheses")
        self.refused("MPI_Good()", "MPI_Good is described twice")
        self.refused("MPI_A(count)\nMPI_A_c()", "MPI_A_c is described twice", line=4)

    def test_arguments(self):
        self.refused("MPI_A(a b)", "cannot read the argument 'a b'")
        self.refused("MPI_A(a: colour)", "'colour' is no kind")
        self.refused("MPI_A(a: outward int)", "'outward' is no modifier")
        self.refused("MPI_A(a: data(n, datatype), datatype)", "'n' is no argument")

    def test_clauses(self):
        self.refused("MPI_A()\n\tcal work()", "'cal' is no clause")
        self.refused("MPI_A()\n\tcall a()\n\tcall b()", "twice")
        self.refused("MPI_A()\n\tflags quick", "'quick' is no flag")
        self.refused("[Section: quick]\nMPI_A()", "'quick' is no flag", line="[34]")


class Omissions(Case):
    """Entries whose every word is known, but of which a part is missing or one too many."""

    def test_operands(self):
        self.refused("MPI_A(a: data(count), count)", "operand")
        self.refused("MPI_A(a: function)", "operand")

    def test_clauses(self):
        self.refused("MPI_A()\n\treturns double", "then")
        self.refused("MPI_A()\n\tnonblocking", "nonblocking")
        self.refused("[Section]\n\tflags anytime\nMPI_A()", "section", line="[34]")

    def test_an_argument_twice(self):
        self.refused("MPI_A(tag, tag)", "twice")


class Encodings(Case):
    def test_line_ends_and_marks_change_nothing(self):
        for text in TRIAL.replace("\n", "\r\n"), "\ufeff" + TRIAL, TRIAL.rstrip():
            self.assertEqual(self.entries(text), self.entries(TRIAL))
            self.assertEqual(self.header(text), self.header(TRIAL))

    def test_line_numbers_hold(self):
        result = self.generate("\ufeff# One\r\n\r\nMPI_A(a: colour)\r\n")
        self.assertRegex(result.stderr, r"\Atrial\.api:3: ")


class Spaces(Case):
    def check(self, text):
        for width in 4, 8:
            result = self.generate(text.expandtabs(width))
            if result.returncode:
                self.assertRegex(result.stderr, r"\Atrial\.api:\d+: .*\btabs?\b")
            else:
                self.assertEqual(result.stdout, self.entries(text))

    def test_clauses(self):
        self.check("MPI_A(comm)\n\tcall\twork()\n")

    def test_a_continued_head(self):
        self.check("MPI_A(tag,\n\t\tcomm)\n")

    def test_a_continued_clause(self):
        self.check("MPI_A(comm)\n\tcall\twork(1,\n\t\t2)\n")
