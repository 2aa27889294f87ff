# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running a command in a QEMU guest that sees the host's files."""
