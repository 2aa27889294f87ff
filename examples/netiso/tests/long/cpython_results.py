# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""cpython_results.py REPORT NAME...: runs tests of CPython's, and writes each outcome as JSON."""

import faulthandler
import gc
import json
import os
import sys
import tempfile
import unittest
from pathlib import Path

from test import support

PATIENCE_SECONDS = 90


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def startTest(self, test):
        """A test that hangs ends the run, and shows where it was."""
        super().startTest(test)
        faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True, file=sys.__stderr__)

    def addSuccess(self, test):
        self.passed.append((test, None))

    def by_name(self):
        kinds = {
            "passed": self.passed,
            "skipped": self.skipped,
            "failed as expected": self.expectedFailures,
            "failed": self.failures + self.errors,
        }
        # A subtest counts as the test that it is part of.
        return {
            getattr(test, "test_case", test).id(): kind
            for kind, tests in kinds.items()
            for test, _ in tests
        }


def main(report, *names):
    # Or the tests assume that they may use everything, the internet included.
    support.use_resources = []
    support.verbose = 0
    os.chdir(tempfile.mkdtemp())
    outcomes = Outcomes()
    suite = unittest.defaultTestLoader.loadTestsFromNames(names)
    # Many tests collect garbage as they end, and would each time walk through all the modules.
    gc.freeze()
    suite.run(outcomes)
    Path(report).write_text(json.dumps(outcomes.by_name()))


if __name__ == "__main__":
    main(*sys.argv[1:])
