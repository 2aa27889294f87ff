# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""`pytest --tap`. The pytest-tap package garbles failed assertions under current pytest."""

import pytest


class _Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._count = 0

    def _write(self, line: str) -> None:
        self._config.get_terminal_writer().line(line)
        self._config.get_terminal_writer().flush()

    def _result(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        self._count += 1
        name = report.nodeid.rpartition("/")[2].replace("#", r"\#")
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "known failure"
            name += f" # SKIP {reason.removeprefix('Skipped: ')}"
        self._write(f"{'not ok' if report.failed else 'ok'} {self._count} {name}")
        if report.failed:
            for text in (report.longreprtext, report.capstdout, report.capstderr):
                for line in text.splitlines():
                    self._write(f"# {line}")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._result(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self._result(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""

    def pytest_sessionfinish(self) -> None:
        self._write(f"1..{self._count}")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--tap", action="store_true", help="print the results as TAP")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.tap:
        config.option.verbose = -2
        config.option.no_summary = True
        config.pluginmanager.register(_Reporter(config))
