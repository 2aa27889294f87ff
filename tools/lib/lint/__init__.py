# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Checking the format, style and types of the code."""
