# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/bench. Its figures are not judged here, only that it measures and reports truly."""

import json
import random

import pytest

from lib.bench import hooks, manual, quick, samples
from lib.bench.programs import PROGRAMS
from lib.bench.registry import BENCHMARKS
from lib.report import ToolError


def published():
    return json.loads((manual.PUBLISHED / "hooks.json").read_text())["results"]


def test_the_manuals_tables_are_those_of_the_published_results():
    for path, text in manual.generated().items():
        assert path.read_text() == text, "run tools/bench --rewrite"


def test_a_target_missed_by_one_instruction_is_reported_as_missed():
    def verdict(added):
        results = published()
        counts = results["patched"]["quartiles"]
        counts["typed"]["bind"] = [counts["none"]["bind"][1] + added] * 3
        return next(each.met for each in hooks.targets(results) if each.goal == "≤ +100")

    assert (verdict(100), verdict(101)) == (True, False)


def test_every_benchmark_has_published_results():
    assert {path.stem for path in manual.PUBLISHED.glob("*.json")} == set(BENCHMARKS)


@pytest.mark.parametrize(("count", "reported"), [(969, 1), (970, 0), (1030, 0), (1031, 1)])
def test_a_change_of_over_three_percent_either_way_is_reported(count, reported):
    assert len(quick.changes({"call": 1000}, {"call": count})) == reported


def test_a_count_that_the_baseline_lacks_is_named():
    with pytest.raises(ToolError, match=r"\(new\)"):
        quick.changes({"call": 1000}, {"call": 1000, "new": 1})


def test_a_sample_is_read_as_printed_and_a_damaged_one_is_refused():
    rng = random.Random(1)
    for _ in range(200):
        sample = samples.summarize(rng.randrange(-9, 10**9) for _ in range(rng.randrange(1, 200)))
        assert sample["q1"] <= sample["median"] <= sample["q3"] <= sample["p99"]
        words = ["sample", "a/b", *map(str, sample.values())]
        assert samples.parse(" ".join(words)) == {"a/b": sample}
        del words[rng.randrange(len(words))]
        with pytest.raises(ToolError):
            samples.parse(" ".join(words))


_REDIS = '"INCR","31007.75","0.2","0.1","0.199","0.2","0.271","0.4"\n8000\n'
_PGBENCH = (
    "actually processed: 2000/2000\ntps = 10000.0 (without initial connection time)\n"
    + "0 1 287 0 1700000000 1\n" * 2000
)
_IPERF3 = '{"end": {"sum_received": {"bytes": 268435456, "seconds": 0.128}}}'


@pytest.mark.parametrize(
    ("program", "output", "cost", "whole", "short"),
    [
        ("iperf3", _IPERF3, 500000, "268435456", "168435456"),
        ("nginx", "summary 2000 2528000 82000 0 261 272\n", 41000, " 0 ", " 1 "),
        ("nginx", "summary 2000 2528000 82000 0 261 272\n", 41000, "2528000", "528000"),
        ("postgres", _PGBENCH, 100000, "2000/", "1999/"),
        ("redis", _REDIS, 32250, "8000", "7999"),
    ],
    ids=["bytes sent", "failed requests", "cut pages", "transactions", "the counter"],
)
def test_a_client_that_fell_short_gives_no_figure(program, output, cost, whole, short):
    reading = PROGRAMS[program].read(output)
    assert round(reading.time / reading.units) == cost
    with pytest.raises(ToolError):
        PROGRAMS[program].read(output.replace(whole, short))
