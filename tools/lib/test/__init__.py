# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Running the test suites and counting their results."""
