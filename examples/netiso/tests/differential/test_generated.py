# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""NETISO_CALLS and NETISO_SEED choose a longer or another run."""

import itertools
import os

from harness.generator import PORTS, generate, play, shrink

CALLS = int(os.environ.get("NETISO_CALLS", "2000"))
SEED = int(os.environ.get("NETISO_SEED", "0"))
LENGTH = 50
BATCH = 100

# Above the scenarios' ports and below the ephemeral ones.
ports = itertools.cycle(range(12000, 32000, PORTS))


def mismatches(reference, world, seeds):
    """Describes each mismatch, shrunk."""

    def results(batch):
        sequences = [(steps, next(ports)) for steps in batch]
        return zip(play(reference, sequences), play(world, sequences), strict=True)

    def differs(steps):
        expected, actual = next(results([steps]))
        return expected != actual

    def describe(seed, steps, expected, actual):
        if differs(steps):
            steps = shrink(steps, differs)
            expected, actual = next(results([steps]))
        rows = zip(steps, expected, actual, strict=True)
        lines = [f"{s}: {e}" + (f", but {a}" if a != e else "") for s, e, a in rows]
        return "\n".join([f"seed {seed}", *lines])

    for first in range(0, len(seeds), BATCH):
        batch = {seed: generate(seed, LENGTH) for seed in seeds[first : first + BATCH]}
        outcomes = zip(batch.items(), results(batch.values()), strict=True)
        for (seed, steps), (expected, actual) in outcomes:
            if expected != actual:
                yield describe(seed, steps, expected, actual)


def test_generated_calls_give_what_namespaces_give(namespaces, pods):
    found = mismatches(namespaces, pods, range(SEED, SEED + CALLS // LENGTH))
    report = "\n".join(itertools.islice(found, 25))
    assert not report, report


def test_the_generator_catches_host_networking_in_a_few_calls(namespaces, host_networking):
    mismatch = next(mismatches(namespaces, host_networking, range(10))).splitlines()
    assert len(mismatch) <= 6
    assert ", but " in mismatch[-1]
