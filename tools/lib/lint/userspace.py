# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Linters for everything but the kernel. Each returns its complaints."""

import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise
from pathlib import Path

from lib import userspace, venv
from lib.cache import CHECKOUT
from lib.report import Command, capture


def complaints_of(command: Command) -> str:
    done = subprocess.run(
        command,
        cwd=CHECKOUT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if not done.returncode:
        return ""
    return done.stdout or f"{command[0]} exited with status {done.returncode}\n"


def clang_format(names: list[str], fix: bool) -> str:
    return complaints_of(["clang-format", *(["-i"] if fix else ["--dry-run", "-Werror"]), *names])


def _bpf_flags() -> dict[Path, list[str]]:
    """BPF programs are built by custom commands, which CMake's compile database leaves out."""
    if not (userspace.BUILD / "build.ninja").exists():
        return {}
    flags = {}
    for entry in json.loads(capture(["ninja", "-t", "compdb"], userspace.BUILD)):
        if entry["file"].endswith(".bpf.c") and "clang" in entry["command"]:
            found = flags[Path(entry["directory"], entry["file"])] = ["--target=bpf", "-O2"]
            for word, following in pairwise(shlex.split(entry["command"])):
                if word in ("-I", "-D", "-isystem", "-idirafter", "-include"):
                    found += [word, following]
                elif word.startswith(("-I", "-D", "-idirafter", "-isystem", "-std=", "-mcpu=")):
                    found.append(word)
    return flags


def _without_generated_code(output: str) -> str:
    """The analyzer follows calls into bpftool's skeletons, and sees leaks that are none."""
    _, *findings = re.split(r"(?m)^(?=.*:\d+:\d+: error: )", output)
    if not findings:
        return output
    return "".join(each for each in findings if not each.startswith(f"{userspace.BUILD}/"))


def clang_tidy(names: list[str], _fix: bool) -> str:
    """Check the files that the build compiles, and the project's headers that they include."""
    userspace.build()
    database = json.loads((userspace.BUILD / "compile_commands.json").read_text())
    compiled = {Path(entry["file"]) for entry in database}
    bpf = _bpf_flags()
    folders = sorted({name.split("/")[0] for name in names})
    tidy = ["clang-tidy", "--quiet", f"--header-filter=/{CHECKOUT.name}/({'|'.join(folders)})/"]
    tidy += ["--extra-arg=-Wno-unknown-warning-option"]
    commands: list[Command] = []
    for name in names:
        if CHECKOUT / name in bpf:
            commands.append([*tidy, name, "--", *bpf[CHECKOUT / name]])
        elif CHECKOUT / name in compiled:
            commands.append([*tidy, "-p", userspace.BUILD, name])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return "".join(map(_without_generated_code, pool.map(complaints_of, commands)))


def shellcheck(names: list[str], _fix: bool) -> str:
    return complaints_of(["shellcheck", "--external-sources", "--format=gcc", *names])


def ruff(names: list[str], fix: bool) -> str:
    program = venv.ensure() / "ruff"
    check: Command = [program, "check", "--output-format=concise", *names]
    if fix:
        complaints_of([*check, "--fix"])
    layout = complaints_of([program, "format", *([] if fix else ["--diff"]), *names])
    return layout + complaints_of(check)


def mypy(names: list[str], _fix: bool) -> str:
    """One run for each top-level folder, since their modules may share names."""
    program = venv.ensure() / "mypy"
    return "".join(
        complaints_of([program, "--scripts-are-modules", *group])
        for _, group in groupby(names, key=lambda name: name.split("/")[0])
    )
