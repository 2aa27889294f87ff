# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/bench. Its figures are not judged here, only that it measures and reports truly."""

import json
import subprocess

from lib.bench import cli, hooks
from lib.cache import CHECKOUT


def published():
    return json.loads((cli.PUBLISHED / "hooks.json").read_text())["results"]


def test_the_manuals_tables_are_those_of_the_published_results():
    assert cli.PAGE.read_text() == cli.page_from_published()


def test_a_target_missed_by_one_instruction_is_reported_as_missed():
    def verdict(added):
        results = published()
        counts = results["patched"]["quartiles"]
        counts["typed"]["bind"] = [counts["none"]["bind"][1] + added] * 3
        row = next(row for row in hooks.render(results).splitlines() if "≤ +100" in row)
        return row.split("|")[-2].strip()

    assert (verdict(100), verdict(101)) == ("yes", "NO")


def test_the_benchmark_sees_its_programs_run_and_measures_what_was_published():
    mechanisms = ["none", "other-cgroup-all", "typed", "raw", "seccomp"]
    command = [CHECKOUT / "tools/vm", "--no-build", "--icount", "--timeout", "600", "--"]
    output = subprocess.check_output(
        [*command, "bench-hooks", *mechanisms], stdin=subprocess.DEVNULL, text=True
    )
    measured = {tuple(line.split()[1:3]) for line in output.splitlines() if line.startswith("time")}
    counts = published()["patched"]["quartiles"]
    assert measured == {(name, call) for name in mechanisms for call in counts[name]}
