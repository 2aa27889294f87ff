# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""CPython's own tests give the same result, one by one, in a pod as in a namespace."""

import collections
import json
from pathlib import Path

import pytest

RUNNER = ["/usr/bin/python3", "-I", str(Path(__file__).with_name("cpython_results.py"))]

# Some of the tests have deadlines that an emulated guest misses now and then, in either place.
ATTEMPTS = 4


def results(place, names, report):
    """A test that hangs ends the runner, which then goes on from the next."""
    report.write_text("")
    for _ in range(ATTEMPTS):
        status, text = place.output(*RUNNER, str(report), *names)
        if "Timeout (" not in text:
            break
    assert status == 0, text
    return dict(map(json.loads, report.read_text().splitlines()))


@pytest.fixture
def reference(namespaces, pods):
    """Runs tests in the namespace, whose name resolves as a container runtime would have it."""
    hosts = Path("/etc/hosts")

    def run(names, report):
        original = hosts.read_text()
        hosts.write_text("".join(f"{ip} a\n" for ip in pods.a.addresses.values()) + original)
        try:
            return results(namespaces.a, names, report)
        finally:
            hosts.write_text(original)

    return run


@pytest.mark.parametrize("module", ["test_socket", "test_httpservers", "test_ssl", "test_asyncio"])
def test_each_result_is_that_of_a_namespace(reference, pods, module, tmp_path, capsys):
    report, names = tmp_path / "report", [f"test.{module}"]
    expected, actual = {}, {}
    for _ in range(ATTEMPTS):
        expected |= reference(names, report)
        actual |= results(pods.a, names, report)
        names = sorted({name for name, _ in expected.items() ^ actual.items()})
        with capsys.disabled():
            print(f"# {module}: {dict(collections.Counter(actual.values()))}; differ: {names}")
        if not names:
            break
    assert actual == expected
    assert list(actual.values()).count("passed") > 50
