# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/bench. Its figures are not judged here, only that it measures and reports truly."""

import json
import subprocess

from lib.bench import hooks, manual
from lib.cache import CHECKOUT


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


def test_the_benchmark_sees_its_programs_run_and_measures_what_was_published():
    mechanisms = ["none", "other-cgroup-all", "typed", "raw", "seccomp"]
    command = [CHECKOUT / "tools/vm", "--no-build", "--icount", "--timeout", "600", "--"]
    output = subprocess.check_output(
        [*command, "bench-hooks", *mechanisms], stdin=subprocess.DEVNULL, text=True
    )
    measured = {tuple(line.split()[1:3]) for line in output.splitlines() if line.startswith("time")}
    counts = published()["patched"]["quartiles"]
    assert measured == {(name, call) for name in mechanisms for call in counts[name]}
