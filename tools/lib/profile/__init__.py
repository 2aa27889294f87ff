# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Counting the instructions that each function of the kernel runs."""
