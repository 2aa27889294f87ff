# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Counting results in TAP: one document, or several one after another."""

import re
from dataclasses import dataclass, field

_RESULT = re.compile(r"(not )?ok\b *\d* *(?:- )?(.*)")
_PLAN = re.compile(r"1\.\.(\d+)\s*(#.*)?")
_SKIP = re.compile(r"(?<!\\)#\s*(skip|todo|xfail)", re.IGNORECASE)


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return self.passed + len(self.failed) + len(self.skipped)

    def __str__(self) -> str:
        skipped = f", {len(self.skipped)} skipped" if self.skipped else ""
        return f"{self.passed} passed, {len(self.failed)} failed{skipped}"

    def add(self, other: "Tally", prefix: str) -> None:
        self.passed += other.passed
        self.failed += [f"{prefix}: {name}" for name in other.failed]
        self.skipped += [f"{prefix}: {name}" for name in other.skipped]


def count(output: str, status: int) -> Tally:
    """Count the top-level results. Output that is cut short or contradicts `status` fails."""
    tally = Tally()
    planned = results = 0
    for line in output.split("\n"):
        if result := _RESULT.fullmatch(line.rstrip()):
            results += 1
            if result[1]:
                tally.failed.append(result[2])
            elif _SKIP.search(result[2]):
                tally.skipped.append(result[2])
            else:
                tally.passed += 1
        elif plan := _PLAN.fullmatch(line.rstrip()):
            planned += int(plan[1])
            if not int(plan[1]) and plan[2]:
                tally.skipped.append(plan[2])
        elif line.startswith("Bail out!"):
            tally.failed.append(line.rstrip())

    # kselftest programs exit with 4 when they skip everything.
    all_skipped = status == 4 and tally.skipped and not tally.passed
    if planned != results:
        tally.failed.append(f"planned {planned} tests, but reported {results}")
    elif status and not tally.failed and not all_skipped:
        tally.failed.append(f"exited with status {status}")
    elif not tally:
        tally.failed.append("ran no tests")
    return tally
