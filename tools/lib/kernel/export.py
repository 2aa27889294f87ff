# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Writing the series as mails for `git am`, with each patch's new files in it."""

import email
import email.policy
import re
import tempfile
from pathlib import Path

from lib.kernel import series
from lib.kernel.series import Files, Patch
from lib.kernel.source import Source
from lib.report import ToolError, capture


def _assign(patches: list[Patch], new_files: Files) -> list[Files]:
    """Each patch's new files. The first patch that lists a file has it."""
    left = dict(new_files)
    shares = [
        {name: left.pop(name) for name in list(left) if patch.owns(name)} for patch in patches
    ]
    if left:
        raise ToolError(f"no patch in {series.SERIES} lists {', '.join(left)}")
    return shares


def _commit(repository: Path, patch: Patch) -> None:
    mail = email.message_from_bytes(patch.split()[0], policy=email.policy.default)
    if not mail["From"] or not mail["Subject"]:
        raise ToolError(f"{patch.path} must start with From: and Subject: lines")
    author = mail["From"].addresses[0]
    subject = re.sub(r"^\[PATCH[^]]*\] *", "", mail["Subject"])
    body = patch.split()[0].partition(b"\n\n")[2].decode()
    identity = ["-c", f"user.name={author.display_name}", "-c", f"user.email={author.addr_spec}"]
    options = [f"--date={mail['Date']}"] if mail["Date"] else []
    if "\nSigned-off-by:" not in body:
        options.append("--signoff")
    _git(repository, "add", "--all", "--force")
    _git(repository, *identity, "commit", *options, "-m", subject, "-m", body)


def _git(repository: Path, *arguments: str) -> str:
    return capture(["git", *arguments], repository, series.GIT_ENV)


def write(source: Source, folder: Path) -> list[Path]:
    """Write one numbered mail for each patch into `folder`, and return their paths."""
    patches = series.load()
    shares = _assign(patches, series.new_files(source))
    if folder.is_dir() and (old := sorted(folder.glob("*.patch"))):
        raise ToolError(f"{folder} already holds patches, such as {old[0].name}: use an empty one")

    # A repository of only the files that the series touches gives the same mails as a full one.
    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch)
        touched = {name for patch in patches for name in patch.touched()}
        series.write_files(repository, {name: source.read(name) or b"" for name in touched})
        _git(repository, "init")
        _git(repository, "add", "--all", "--force")
        identity = ["-c", "user.name=base", "-c", "user.email="]
        _git(repository, *identity, "commit", "--allow-empty", "-m", "base")
        files: Files = {}
        for patch, share in zip(patches, shares, strict=True):
            files = patch.apply(source, files)
            series.write_files(repository, files | share)
            _commit(repository, patch)
        options = ["--zero-commit", "--no-signature", "-o", str(folder.absolute())]
        mails = _git(repository, "format-patch", *options, f"HEAD~{len(patches)}")
    return [Path(line) for line in mails.splitlines()]
