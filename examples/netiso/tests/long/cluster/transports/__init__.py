# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""These tests share their pods, and all run on one transport before any runs on the next."""
