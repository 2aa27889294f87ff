# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Real servers on one guest and their clients on another, in the instructions of both."""

import bisect
import contextlib
import itertools
import json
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

_STREAMS = 5
_MOST_RUNS = 20
_MIB = 1 << 20

Costs = dict[str, list[float]]  # by guest, and for a stream also by "GUEST/raw"


def _request_costs(turns: list[Turn], kind: str) -> Costs:
    """Of each request that met no tick, after the first quarter has warmed things up."""
    kept = [turn for turn in turns[len(turns) // 4 :] if is_request(turn, kind)]
    calm = [turn for turn in kept if not turn.reading.ticks]
    return {
        guest: [turn.reading.instructions for turn in calm if turn.guest == number]
        for number, guest in enumerate(GUESTS)
    }


def _undisturbed_sum(turns: list[Turn], tick_cost: float) -> float:
    """
    A stream takes seconds here, so timers and netiso's agents would count far more than on a real
    link. Turns are dear or cheap by whether they refill a buffer, and none counts as more than the
    median of its sort.
    """
    costs = sorted(turn.reading.instructions - turn.reading.ticks * tick_cost for turn in turns)
    cuts = statistics.quantiles(costs, n=10)
    middle = bisect.bisect(costs, (cuts[0] + cuts[-1]) / 2)
    sorts = costs[:middle], costs[middle:]
    return sum(min(cost, sort[len(sort) // 2]) for sort in sorts for cost in sort)


def _stream_costs(turns: list[Turn], kind: str, work: Work, tick_costs: list[float]) -> Costs:
    """Of a MiB, once the client has filled its buffer and while it still writes."""
    sizes = [0 if turn.guest else sum(each.stream_bytes for each in turn.sent) for turn in turns]
    span = range(2 * _MIB, (work.mebibytes - UNSENT_MIB) * _MIB)
    kept = [i for i, sent in enumerate(itertools.accumulate(sizes)) if sent in span]
    if {each.kind for i in kept for each in turns[i].sent} - {"other"} != {kind}:
        return {}
    mebibytes = sum(sizes[i] for i in kept) / _MIB
    costs = Costs()
    for number, guest in enumerate(GUESTS):
        own = [turns[i] for i in kept if turns[i].guest == number]
        costs[guest] = [_undisturbed_sum(own, tick_costs[number]) / mebibytes]
        costs[f"{guest}/raw"] = [sum(turn.reading.instructions for turn in own) / mebibytes]
    return costs


def _run(pair: Pair, contender: Contender, work: Work) -> Costs:
    turns: list[Turn] = []
    output = pair.play(contender, work, turns.append)
    if not work.is_stream:
        return _request_costs(turns, contender.kind)
    if json.loads(output)["end"]["sum_sent"]["retransmits"]:
        return {}
    return _stream_costs(turns, contender.kind, work, [each.tick_cost() for each in pair.meters])


def _sample(pair: Pair, contender: Contender, work: Work) -> Costs:
    costs: Costs = {guest: [] for guest in GUESTS}
    for _ in range(_MOST_RUNS):
        for part, more in _run(pair, contender, work).items():
            costs.setdefault(part, []).extend(more)
        if min(map(len, costs.values())) >= (_STREAMS if work.is_stream else REQUESTS // 4):
            return costs
    raise ToolError(
        f"{contender.label}: {work.label} did not cross as {contender.kind}; is the host busy?"
    )


def _least_disturbed(costs: list[float]) -> list[float]:
    """Timers, and the scheduler's bookkeeping of time that has passed, can only add to a cost."""
    return sorted(costs)[: max(len(costs) // 8, 3)]


def _measure(pair: Pair, name: str) -> Samples:
    contender, results = CONTENDERS[name], Samples()
    for program, keys in itertools.groupby(WORK, lambda key: WORK[key].program):
        with pair.serving(contender, program):
            for key in keys:
                for part, costs in _sample(pair, contender, WORK[key]).items():
                    results[f"{name}/{key}/{part}"] = samples.summarize(_least_disturbed(costs))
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
