# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers on one guest and their clients on another, in the instructions of both."""

import contextlib
import itertools
import statistics
from collections.abc import Callable

from lib.bench import programs, samples
from lib.bench.pair import (
    CONTENDERS,
    GUESTS,
    REQUESTS,
    UNSENT_MIB,
    WORK,
    Contender,
    Pair,
    Work,
    is_request,
)
from lib.bench.samples import Samples
from lib.bench.tables import Target, at_least, table
from lib.kernel import image
from lib.lab.lockstep import Turn
from lib.report import ToolError, say

NATIVE = False
PACKAGES = programs.PACKAGES
VERSIONS = programs.VERSIONS

_STREAMS = 3
_SPARE_RUNS = 4
_MIB = 1 << 20

Costs = list[list[float]]  # for each guest


def _request_costs(turns: list[Turn], kind: str) -> Costs:
    """Of each request, after the first quarter has warmed things up."""
    kept = [turn for turn in turns[len(turns) // 4 :] if is_request(turn, kind)]
    return [[turn.reading.instructions for turn in kept if turn.guest == n] for n in range(2)]


def _disturbance(turn: Turn) -> tuple[bool, int]:
    return any(each.kind == "other" for each in turn.received + turn.sent), turn.reading.ticks


def _undisturbed_sum(turns: list[Turn]) -> float:
    """
    A stream takes seconds here, so timers and netiso's agents would count far more than on a real
    link. Turns are dear or cheap by whether they refill a buffer, and each counts as the mean of
    the least disturbed of its sort.
    """
    cuts = statistics.quantiles((turn.reading.instructions for turn in turns), n=20)
    middle, total = (cuts[0] + cuts[-1]) / 2, 0.0
    for dear in False, True:
        sort = [turn for turn in turns if (turn.reading.instructions > middle) == dear]
        allowed = sorted(map(_disturbance, sort))[len(sort) // 4]
        calm = (turn.reading.instructions for turn in sort if _disturbance(turn) <= allowed)
        total += len(sort) * statistics.fmean(calm)
    return total


def _stream_costs(turns: list[Turn], kind: str, work: Work) -> Costs:
    """Of a MiB, once the client has filled its buffer and while it still writes."""
    sizes = [0 if turn.guest else sum(each.stream_bytes for each in turn.sent) for turn in turns]
    span = range(2 * _MIB, (work.mebibytes - UNSENT_MIB) * _MIB)
    kept = [i for i, sent in enumerate(itertools.accumulate(sizes)) if sent in span]
    if {each.kind for i in kept for each in turns[i].sent} - {"other"} != {kind}:
        return [[], []]
    mebibytes = sum(sizes[i] for i in kept) / _MIB
    sums = (_undisturbed_sum([turns[i] for i in kept if turns[i].guest == n]) for n in range(2))
    return [[total / mebibytes] for total in sums]


def _sample(pair: Pair, contender: Contender, work: Work) -> Costs:
    costs: Costs = [[], []]
    for _ in range(_STREAMS + _SPARE_RUNS):
        turns: list[Turn] = []
        pair.play(contender, work, turns.append)
        if work.is_stream:
            more = _stream_costs(turns, contender.kind, work)
        else:
            more = _request_costs(turns, contender.kind)
        costs = [old + new for old, new in zip(costs, more, strict=True)]
        if min(map(len, costs)) >= (_STREAMS if work.is_stream else REQUESTS // 2):
            return costs
    raise ToolError(f"{contender.label}: {work.label} did not cross as {contender.kind}")


def _least_disturbed(costs: list[float]) -> list[float]:
    """Timers, and the scheduler's bookkeeping of time that has passed, can only add to a cost."""
    return sorted(costs)[: max(len(costs) // 8, 3)]


def _measure(pair: Pair, name: str) -> Samples:
    contender, results = CONTENDERS[name], Samples()
    for program, keys in itertools.groupby(WORK, lambda key: WORK[key].program):
        with pair.serving(contender, program):
            for key in keys:
                for guest, costs in zip(GUESTS, _sample(pair, contender, WORK[key]), strict=True):
                    results[f"{name}/{key}/{guest}"] = samples.summarize(_least_disturbed(costs))
    say(f"{contender.label}: {'; '.join(f'{_cost(results, key, name):,}' for key in WORK)}")
    return results


def measure(_: bool) -> Samples:
    results = Samples()
    with contextlib.ExitStack() as stack:
        pair = Pair(stack, image.ensure("default"))
        for name in pair.contenders(CONTENDERS):
            results |= _measure(pair, name)
    return results


def _cost(results: Samples, key: str, name: str) -> int:
    return sum(results[f"{name}/{key}/{guest}"]["median"] for guest in GUESTS)


def speed(results: Samples, key: str, name: str) -> float:
    return _cost(results, key, "host") / _cost(results, key, name)


def targets(results: Samples) -> list[Target]:
    requests = {key: work.label for key, work in WORK.items() if not work.is_stream}
    worst = min(requests, key=lambda key: speed(results, key, "node"))
    own = f"the host's own requests on a cluster's node: speed at worst ({requests[worst]})"
    return [
        *(
            at_least(f"across nodes, {label}: speed over the host's", 0.97, ratio)
            for key, label in {"iperf3": "iperf3", **requests}.items()
            for ratio in [speed(results, key, "fast")]
        ),
        at_least(own, 0.99, speed(results, worst, "node")),
    ]


def render(results: Samples) -> str:
    def both(name: str, key: str) -> str:
        return f"{_cost(results, key, name):,} ({speed(results, key, name):.3f}x)"

    def apart(name: str, key: str) -> str:
        return ", ".join(f"{results[f'{name}/{key}/{guest}']['median']:,}" for guest in GUESTS)

    def of(title: str, cell: Callable[[str, str], str]) -> str:
        return table(
            [title, *(work.label for work in WORK.values())],
            ([each.label, *(cell(name, k) for k in WORK)] for name, each in CONTENDERS.items()),
        )

    return f"{of('Both guests (speed)', both)}\n{of('The client, the server', apart)}"
