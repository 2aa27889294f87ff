# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Profiling a request of `tools/bench cluster`, in both of its guests."""

import contextlib
from pathlib import Path

from lib import packages
from lib.bench import programs
from lib.bench.pair import CONTENDERS, WORK, Contender, Pair, Work, is_request
from lib.lab.lockstep import Turn
from lib.profile.log import Profile, Symbols, executed
from lib.report import ToolError

REQUESTS = [key for key, work in WORK.items() if not work.is_stream]

_WARM_UP = 20
_ROUNDS = 30
_ATTEMPTS = 4


def _cheapest_turn(pair: Pair, guest: int, contender: Contender, work: Work) -> list[int]:
    """One guest at a time: the other's clock runs on while it waits, and its caches expire."""
    turns: list[Turn] = []

    def observe(turn: Turn) -> None:
        if turn.guest == guest and is_request(turn, contender.kind):
            turns.append(turn)
            if len(turns) in (_WARM_UP, _WARM_UP + _ROUNDS):
                pair.meters[guest].set_logging(len(turns) == _WARM_UP)

    for _ in range(_ATTEMPTS):
        turns.clear()
        pair.play(contender, work, observe)
        if len(turns) >= _WARM_UP + _ROUNDS:
            logs = (each.reading.log for each in turns if each.reading.log)
            return executed(min(logs, key=len).splitlines())
        pair.meters[guest].set_logging(False)
    raise ToolError(f"{contender.label}: {work.label} did not cross as {contender.kind}")


def _profile(pair: Pair, kernel: Path, name: str, work: Work, detailed: list[str]) -> Profile:
    profile = Profile()
    with pair.serving(CONTENDERS[name], work.program):
        for guest, shell in enumerate(pair.shells):
            symbols = Symbols(kernel, shell.run("grep -F [bpf] /proc/kallsyms || :").splitlines())
            addresses = _cheapest_turn(pair, guest, CONTENDERS[name], work)
            profile += symbols.profile(addresses, detailed)
    return profile


def record(kernel: Path, key: str, names: list[str], detailed: list[str]) -> dict[str, Profile]:
    for name in names:
        if name not in CONTENDERS:
            raise ToolError(f"no contender {name!r}: choose from {', '.join(CONTENDERS)}")
    packages.install(programs.PACKAGES)
    with contextlib.ExitStack() as stack:
        pair = Pair(stack, kernel)
        return {
            f"{key}/{name}": _profile(pair, kernel, name, WORK[key], detailed)
            for name in pair.contenders(names)
        }
