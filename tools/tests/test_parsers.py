# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Seeded property tests of the tools' parsers."""

import random
from pathlib import Path

import pytest

from lib.kernel import config, series
from lib.test import tap
from lib.vm.stream import Stream

SEEDS = range(300)


def as_people_save(lines, rng):
    ending = rng.choice(["\n", "\r\n"])
    noise = ["", "", ending, f"# a comment{ending}"]
    text = "".join(rng.choice(noise) + line + rng.choice(["", " "]) + ending for line in lines)
    return rng.choice(["", "\ufeff"]) + rng.choice([text, text.rstrip()])


def test_a_fragment_reads_the_same_however_it_was_saved():
    for rng in map(random.Random, SEEDS):
        values = ["y", "n", "m", "8", '"a=b # c"']
        options = {f"CONFIG_A{i}": rng.choice(values) for i in range(rng.randrange(8))}
        text = as_people_save(config.render(options).splitlines(), rng)
        assert config.parse(text, Path("fragment")) == options


def test_a_series_reads_the_same_however_it_was_saved():
    for rng in map(random.Random, SEEDS):
        listed = {f"p{i}.patch": [f"net/{j}.c" for j in range(rng.randrange(3))] for i in range(3)}
        lines = []
        for name, files in listed.items():
            lines += [name, *(rng.choice(["\t", "  "]) + file for file in files)]
        patches = series.parse(as_people_save(lines, rng))
        assert {patch.path.name: patch.new_file_patterns for patch in patches} == listed


def test_a_stream_gives_back_its_bytes_however_they_are_cut():
    for rng in map(random.Random, SEEDS):
        data = b"".join(rng.choices([b"\xff", b"\xfftok", b"x", b"007"], k=rng.randrange(20)))
        status = rng.randrange(256)
        wire = data + b"\xfftoken%03d" % status
        stream, output = Stream("token"), b""
        while wire:
            assert stream.status is None
            size = rng.randint(1, 9)
            output += stream.feed(wire[:size])
            wire = wire[size:]
        assert (output, stream.status) == (data, status)


def test_tap_is_counted_through_noise_and_fails_when_cut_short():
    forms = ["ok {} - a", "ok {} a \\# SKIP", "not ok {} a", "ok {} a # SKIP why", "ok {} # skip"]
    noise = ["# not ok 1 nested", "    not ok 1 nested", "okay", "TAP version 13", ""]
    for rng in map(random.Random, SEEDS):
        kinds = rng.choices(range(len(forms)), k=rng.randint(1, 9))
        lines = [f"1..{len(kinds)}"]
        for number, kind in enumerate(kinds, 1):
            lines += [rng.choice(noise), forms[kind].format(number)]
        copies = rng.randint(1, 3)
        tally = tap.count(rng.choice(["\n", "\r\n"]).join(lines * copies), 0)
        assert tally.passed == copies * sum(kind < 2 for kind in kinds)
        assert len(tally.failed) == copies * kinds.count(2)
        assert len(tally.skipped) == copies * sum(kind > 2 for kind in kinds)
        assert tap.count("\n".join(lines[: rng.randrange(len(lines))]), 0).failed


@pytest.mark.parametrize(
    ("output", "status"),
    [("1..1\nok 1", 1), ("1..1\nok 1", 4), ("ok 1", 0), ("1..0", 0), ("1..1\nok\nBail out!", 0)],
)
def test_tap_that_cannot_be_trusted_fails(output, status):
    assert tap.count(output, status).failed
