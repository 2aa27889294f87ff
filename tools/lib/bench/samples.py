# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the drivers print: `sample KEY COUNT Q1 MEDIAN Q3 P99 MEAN`, with slashes in the key."""

import re
from collections.abc import Iterable
from typing import TypedDict

from lib.report import ToolError


class Sample(TypedDict):
    count: int
    q1: int
    median: int
    q3: int
    p99: int
    mean: int


Samples = dict[str, Sample]

_LINE = re.compile(r"sample (\S+)((?: -?[0-9]+){6})")


def summarize(values: Iterable[float]) -> Sample:
    """As print_sample() of tools/benchmarks/sample.c does."""
    ranked = sorted(map(round, values))
    count = len(ranked)
    q1, median, q3, p99 = (ranked[count * percent // 100] for percent in (25, 50, 75, 99))
    return Sample(count=count, q1=q1, median=median, q3=q3, p99=p99, mean=sum(ranked) // count)


def parse(output: str) -> Samples:
    samples: Samples = {}
    for line in output.splitlines():
        if not (found := _LINE.fullmatch(line)) or found[1] in samples:
            raise ToolError(f"a benchmark printed {line!r}")
        count, q1, median, q3, p99, mean = map(int, found[2].split())
        samples[found[1]] = Sample(count=count, q1=q1, median=median, q3=q3, p99=p99, mean=mean)
    return samples
