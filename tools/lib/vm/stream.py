# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""One of the command's output streams.

QEMU drops what it has not yet delivered when the guest stops. So the guest never stops: it
ends each stream with a random marker and the exit status, and the host then stops QEMU.
"""

_STATUS_DIGITS = 3


class Stream:
    def __init__(self, token: str) -> None:
        self._marker = b"\xff" + token.encode()
        self._held = b""
        self.status: int | None = None

    def feed(self, data: bytes) -> bytes:
        """Return the command's own bytes, holding back any that may begin the marker."""
        output, marker, status = (self._held + data).partition(self._marker)
        if marker:
            self._held = marker + status
            if len(status) == _STATUS_DIGITS:
                self.status = int(status)
            return output
        start = output.rfind(self._marker[:1])
        if start < 0 or not self._marker.startswith(output[start:]):
            start = len(output)
        self._held = output[start:]
        return output[:start]
