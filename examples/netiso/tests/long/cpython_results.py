# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""cpython_results.py REPORT NAME...: runs those tests of CPython's that are not yet in REPORT.

Each line there is a JSON pair of a test and its outcome, and a test's last line counts.
"""

import faulthandler
import gc
import json
import os
import sys
import tempfile
import unittest

from test import support

PATIENCE_SECONDS = 180


class Outcomes(unittest.TestResult):
    def __init__(self, report):
        super().__init__()
        self.report = report

    def note(self, test, outcome):
        print(json.dumps([test.id(), outcome]), file=self.report, flush=True)

    def startTest(self, test):
        super().startTest(test)
        self.note(test, "hung")
        faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True, file=sys.__stderr__)
        # Many tests collect garbage, and would each time walk through all that came before.
        gc.freeze()

    def addSuccess(self, test):
        self.note(test, "passed")

    def addSkip(self, test, _):
        self.note(getattr(test, "test_case", test), "skipped")

    def addExpectedFailure(self, test, _):
        self.note(test, "failed as expected")

    def addFailure(self, test, _=None):
        self.note(test, "failed")

    addError = addUnexpectedSuccess = addFailure

    def addSubTest(self, test, _, error):
        if error:
            self.note(test, "failed")


def flatten(suite):
    for member in suite:
        yield from flatten(member) if isinstance(member, unittest.TestSuite) else [member]


def main(path, *names):
    # Or the tests assume that they may use everything, the internet included.
    support.use_resources = []
    support.verbose = 0
    os.chdir(tempfile.mkdtemp())
    with open(path, "r+") as report:
        done = dict(map(json.loads, report))
        tests = flatten(unittest.defaultTestLoader.loadTestsFromNames(names))
        unittest.TestSuite(test for test in tests if test.id() not in done).run(Outcomes(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
