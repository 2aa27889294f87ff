# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""
A link on which two guests can be made to take turns. Otherwise the number of their interrupts and
wake-ups, which cost more than any transport, would depend on the host's load.
"""

import contextlib
import select
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lib.lab import link
from lib.lab.card import HEADER, Card
from lib.lab.meter import Meter, Reading


class Turn(NamedTuple):
    """A guest learns that its last frames have left, gets the other's, and runs until idle."""

    guest: int
    reading: Reading
    received: list[link.Packet]
    sent: list[link.Packet]


def _packets(frames: list[bytes]) -> list[link.Packet]:
    return [packet for frame in frames if (packet := link.parse(frame[HEADER:]))]


class Lockstep:
    def __init__(self, folder: Path) -> None:
        self.cards = [Card(folder / f"card{number}") for number in range(2)]
        self._meters: Sequence[Meter] = ()
        self._observe: Callable[[Turn], None] = lambda _: None
        self._lock = threading.Lock()
        threading.Thread(target=self._serve, daemon=True).start()

    @contextlib.contextmanager
    def metering(self, meters: Sequence[Meter], observe: Callable[[Turn], None]) -> Iterator[None]:
        """Meanwhile, only the link's thread may use the meters."""
        with self._lock:
            self._meters, self._observe = meters, observe
        try:
            yield
        finally:
            with self._lock:
                self._meters = ()

    def _serve(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                owners = {each: card for card in self.cards for each in card.descriptors()}
                patience = 0 if any(card.has_work() for card in self.cards) else None
                for descriptor in select.select(owners, [], [], patience)[0]:
                    owners[descriptor].attend(descriptor)
                for number, card in enumerate(self.cards):
                    if card.has_work():
                        with self._lock:
                            self.cards[1 - number].arriving.extend(self._turn(number))

    def _turn(self, number: int) -> list[bytes]:
        card = self.cards[number]
        received = card.stage()
        if not self._meters:
            card.complete()
            card.deliver()
            return card.collect()
        meter = self._meters[number]
        with meter.reading() as reading:
            card.complete()
            meter.await_idle()
            card.deliver()
        sent = card.collect()
        self._observe(Turn(number, reading, _packets(received), _packets(sent)))
        return sent
