# SPDX-License-Identifier: MIT
"""The cases of report_native.sh."""
import contextlib
import io
import math
import tempfile
import unittest
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from harness import (applications, charts, dips, instructions, laps, patterns, race, sizes, svg,
                     sweep, tables)
from harness.commands import Failure
from harness.results import OURS, Results, Row

SETTING = dict.fromkeys(["machine", "kernel", "backing", "settings", "laps", "date", "ranks"], "x")


def results_of(rows: dict[str, Row]) -> Results:
    return Results(SETTING, {OURS: "ours <1>", "peer": "theirs & 2"}, rows)


def pair(unit: str, ours: float, peer: float) -> Row:
    return Row(unit, {OURS: [ours], "peer": [peer]})


def shapes(chart: str, tag: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(chart).findall(f"{{*}}{tag}")


class Sizes(unittest.TestCase):
    def test_ladder(self) -> None:
        self.assertEqual(sizes.parse_list("0-16"), [0, 1, 2, 3, 4, 6, 8, 12, 16])
        self.assertEqual(sizes.parse_list("1MiB,5,1k-2000"), [5, 1024, 1536, 2000, 1 << 20])

    def test_names(self) -> None:
        self.assertEqual([sizes.name(size) for size in (0, 768, 1536, 2000, 3 << 20)],
                         ["0 B", "768 B", "1.5 KiB", "2000 B", "3 MiB"])

    def test_refusals(self) -> None:
        for text in ("", "k", "-1", "8-4", "1.5k", "2G", "8,"):
            self.assertRaises(ValueError, sizes.parse_list, text)


class Scores(unittest.TestCase):
    def test_second_best_lap(self) -> None:
        self.assertEqual(Row("ns", {OURS: [9, 1, 5, 3]}).score(OURS), 3)
        self.assertEqual(Row("GB/s", {OURS: [9, 1, 5, 3]}).score(OURS), 5)
        self.assertEqual(Row("ns", {OURS: [9, 4]}).score(OURS), 4)

    def test_median_lap_ignores_a_few_on_near_cores(self) -> None:
        results = Results(by_median=True)
        for ours, theirs in (100, 170), (300, 420), (290, 410), (310, 175), (305, 400):
            results.add("row", "ns", OURS, ours)
            results.add("row", "ns", "peer", theirs)
        self.assertEqual(results.rows["row"].lead(), 400 / 300)

    def test_lead_over_the_best_peer(self) -> None:
        figures = {OURS: [10.0], "a": [20.0], "b": [40.0]}
        self.assertEqual(Row("ns", figures).lead(), 2)
        self.assertEqual(Row("M/s", figures).lead(), 0.25)
        self.assertIsNone(Row("ns", {OURS: [1]}).lead())
        self.assertIsNone(Row("ns", {"a": [1]}).lead())

    def test_saved_results_come_back(self) -> None:
        results = results_of({"row": pair("ns", 1, 2)})
        results.fail("peer", "a reason")
        with tempfile.TemporaryDirectory() as folder:
            results.save(Path(folder, "saved"))
            self.assertEqual(Results.load(Path(folder, "saved")), results)


class Laps(unittest.TestCase):
    def race(self, seconds: float) -> tuple[int, str, Results]:
        turns, results = [], Results()

        def run(name: str) -> list[laps.Figure]:
            turns.append(name)
            return [] if name == "x" else [("row", "ns", len(turns))]

        jobs = [laps.Job("job", name, partial(run, name)) for name in "axb"]
        with contextlib.redirect_stderr(io.StringIO()):
            return laps.run_laps(jobs, results, 3, seconds), "".join(turns), results

    def test_turns_go_on_without_a_failed_job(self) -> None:
        nr_laps, turns, results = self.race(math.inf)
        self.assertEqual((nr_laps, turns), (3, "axbabab"))
        self.assertEqual(results.rows["row"].laps, {"a": [1, 4, 6], "b": [3, 5, 7]})
        self.assertEqual(list(results.failures), ["x"])

    def test_one_lap_if_time_is_up(self) -> None:
        self.assertEqual(self.race(-1)[:2], (1, "axb"))


class Dips(unittest.TestCase):
    # Our bytes a nanosecond: 0, 1, 2, 1, 0.5, 1.9, 4, 2. The peer's are 1.
    CURVE = {size: pair("ns", ns, size or 1) for size, ns in
             {0: 1, 10: 10, 20: 10, 30: 30, 40: 80, 57: 30, 80: 20, 100: 50}.items()}

    def test_falls(self) -> None:
        self.assertEqual(dips.falls(self.CURVE, 0.15),
                         [dips.Dip(30, 40, 40, 0.25, 20), dips.Dip(100, 100, 100, 0.5, 80)])
        self.assertEqual(dips.falls(self.CURVE, 0.01)[0].last, 57)
        self.assertEqual(dips.falls(self.CURVE, 0.8), [])

    def test_losses(self) -> None:
        self.assertEqual(dips.losses(self.CURVE, 0.05), [dips.Dip(40, 40, 40, 0.5, "peer")])
        self.assertEqual(dips.losses({8: Row("ns", {OURS: [1]})}, 0), [])

    def test_peers_share(self) -> None:
        curve = {10: pair("ns", 10, 10), 20: pair("ns", 80, 40)}
        self.assertEqual(dips.peers_share(curve, dips.falls(curve, 0)[0]), 0.5)


class Tables(unittest.TestCase):
    def test_the_mean_of_the_patterns_leaves_out_the_waits(self):
        results = Results()
        for row, peer in ("halo", 8.0), ("bcast", 0.5), ("wait_send", 100.0):
            results.add(row, "ns", "softmu", 1.0)
            results.add(row, "ns", "mpich", peer)
        self.assertEqual(patterns.verdict(results),
                         "The geometric mean of 2 leads is 2.00; behind: bcast 0.50")

    def test_comparison(self) -> None:
        results = results_of({"a": pair("ns", 1234.5, 2469), "b": Row("ms", {"peer": [0.5]})})
        self.assertEqual(tables.comparison(results).splitlines(), [
            "| row | unit | softmu |  peer | lead |",
            "| --- | ---- | -----: | ----: | ---: |",
            "| a   | ns   |  1,234 | 2,469 | 2.00 |",
            "| b   | ms   |      - | 0.500 |    - |"])

    def test_verdict(self) -> None:
        results = results_of({"latency_8": pair("ns", 10, 12), "rate_8": pair("M/s", 19, 10),
                              "threads": Row("M/s", {"peer": [1]})})
        self.assertEqual(race.verdict(results),
                         "1 of 3 rows on target; short: rate_8 1.90, threads -")


class Charts(unittest.TestCase):
    def test_ticks(self) -> None:
        self.assertEqual(svg.linear_ticks([73]), [0, 20, 40, 60, 80])
        self.assertEqual(svg.decade_ticks([67, 450]), [10, 100, 1000])
        self.assertEqual(svg.doubling_ticks([0.3, 3]), [0.25, 0.5, 1, 2, 4])

    def test_leads_grow_from_one(self) -> None:
        chart = charts.lead_bars("", results_of({"a": pair("ns", 1, 4), "b": pair("ns", 2, 1)}))
        ahead, behind = ((int(bar.attrib["x"]), int(bar.attrib["width"]))
                         for bar in shapes(chart, "rect"))
        self.assertAlmostEqual(ahead[1], 2 * behind[1], delta=1)
        self.assertAlmostEqual(ahead[0], sum(behind), delta=1)

    def test_bars_are_in_proportion_and_have_a_caption(self) -> None:
        results = results_of({"a": pair("ms", 1, 4)})
        chart = charts.grouped_bars("", results.rows, results)
        ours, peer = (int(bar.attrib["width"]) for bar in shapes(chart, "rect"))
        self.assertEqual(4 * ours, peer)
        self.assertIn("softmu: ours <1>; peer: theirs & 2",
                      [text.text for text in shapes(chart, "text")])

    def test_a_steady_lead_is_a_level_line_at_any_sizes(self) -> None:
        for chosen in ("0", "3", "4k", "5-7", "0-64M"):
            all_sizes = sizes.parse_list(chosen)
            drawn = sweep.draw(results_of({f"bcast {size}": pair("ns", 50 + size, 100 + 2 * size)
                                           for size in all_sizes}))
            [line] = [path.attrib["d"] for path in shapes(drawn["sweep"], "path")
                      if path.attrib["stroke"] == charts.OUR_COLOUR]
            heights = [point.split(",")[1] for point in line.split()]
            self.assertEqual(heights, heights[:1] * len(all_sizes))
            self.assertTrue(shapes(drawn["sweep-bcast"], "path"))


class Parsers(unittest.TestCase):
    def test_a_packaged_program_must_have_the_right_answer(self):
        line = "WALL    96    96   2     1    1    1    2     0.00     0.00   970.50 PASSED\n"
        self.assertEqual(list(applications.read_lu(line, 1)), [("scalapack lu 1x2", "M/s", 970.5)])
        self.assertRaises(Failure, list, applications.read_lu(line.replace("PASSED", "FAILED"), 1))
        line = f"2 ranks: norm {applications.POISSON_NORM} in 0.250 s\n"
        self.assertEqual(list(applications.read_poisson(line, 1)), [("petsc cg", "ms", 250)])
        for wrong in line.replace("2 ranks", "1 ranks"), line.replace("norm ", "norm 1"):
            self.assertRaises(Failure, list, applications.read_poisson(wrong, 1))

    def test_figures(self) -> None:
        self.assertEqual(laps.figures_in("a warning 1.0 x\nrate_8   12.500 M/s\n"),
                         [("rate_8", "M/s", 12.5)])

    def test_only_the_callers_calls_count(self) -> None:
        call = "cfn={}\ncalls={} 7 \n* {}\n* 99\n".format
        profile = ("fn=other\n" + call("PMPI_Isend", 1, 1000) +
                   "fn=send\n" + call("PMPI_Isend", 2, 30) + call("MPI_Isend", 3, 40) +
                   call("MPI_Isendrecv", 1, 1000))
        self.assertEqual(instructions.cost_of_calls(profile, "send", "MPI_Isend"), (5, 70))

    def test_a_wrong_energy_is_no_result(self) -> None:
        right = " nproc = 2\n Total SCF energy = -76.027134121\n Total CCSD energy: -76.243654102\n"
        applications.check_water(right)
        for old, new in (("= 2", "= 1"), ("76.0271", "76.0272"), ("CCSD", "MP2")):
            self.assertRaises(Failure, applications.check_water, right.replace(old, new))
