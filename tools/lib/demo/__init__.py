# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The demonstration, which checks everything that it shows."""
