# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/test, on suites written for the purpose."""

import pytest

from lib.kernel import image


@pytest.fixture
def run(checkout):
    def run(suites, *arguments, status):
        for name, text in suites.items():
            checkout.write(f"tools/suites/{name}.toml", text)
        kernel = ["--kernel", image.ensure("default")]
        return checkout.run("tools/test", *kernel, *arguments, status=status)

    return run


def test_the_last_line_counts_skips_apart_and_long_suites_wait_to_be_named(run):
    suites = {
        "a": "command = \"echo 1..2; echo ok 1; echo 'ok 2 # SKIP why'\"",
        "b": 'command = "echo 1..1; echo not ok 1 broken"\nlong = true',
    }
    assert run(suites, status=0).stdout.endswith("\n1 passed, 0 failed, 1 skipped\n")
    assert run(suites, "b", status=1).stdout.endswith("FAILED: b: broken\n0 passed, 1 failed\n")


def test_a_run_that_only_skips_does_not_pass(run):
    assert "0 passed" in run({"a": "command = \"echo '1..0 # SKIP why'\""}, status=1).stdout


def test_a_suite_that_hangs_fails(run):
    suite = 'command = "echo 1..1; echo ok 1; sleep 1000; true"\ntimeout = 1'
    assert "FAILED: a: timed out" in run({"a": suite}, status=1).stdout


def test_a_kernel_warning_fails_a_suite_whose_tests_pass(run):
    suite = "guest = true\ncommand = \"echo 1..1; echo ok 1; echo '<4>BUG: x' >/dev/kmsg\""
    assert run({"a": suite}, status=1).stdout.endswith("the kernel warned\n1 passed, 1 failed\n")


def test_a_mistyped_key_or_name_is_refused(run):
    assert "no suite 'b'" in run({"a": 'command = "true"'}, "b", status=2).stderr
    assert "unknown key 'gest'" in run({"a": 'command = "true"\ngest = true'}, status=1).stderr
