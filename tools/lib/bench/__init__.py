# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Benchmarks: each measures into JSON, and renders that JSON as Markdown."""
