# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Run one module of CPython's test suite, and write each test's outcome to a file."""

import importlib
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path


def names_in(suite: unittest.TestSuite) -> Iterator[str]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from names_in(member)
        else:
            yield member.id()


def main(module: str, report: Path) -> None:
    # Without this the suite assumes that it may use everything, the internet included.
    vars(importlib.import_module("test.support"))["use_resources"] = []
    suite = unittest.defaultTestLoader.loadTestsFromName(f"test.{module}")
    outcomes = dict.fromkeys(names_in(suite), "passed")
    result = unittest.TestResult()
    suite.run(result)
    for outcome, tests in (
        ("skipped", result.skipped),
        ("failed as expected", result.expectedFailures),
        ("failed", result.failures),
        ("raised", result.errors),
    ):
        outcomes.update((test.id(), outcome) for test, _ in tests)
    for test, trace in result.failures + result.errors:
        print(f"# {test.id()}: {trace.splitlines()[-1]!a}")
    report.write_text("".join(f"{name!a} {outcomes[name]}\n" for name in sorted(outcomes)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
