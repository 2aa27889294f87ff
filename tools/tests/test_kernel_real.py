# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""tools/kernel on the real Linux source and the project's real patches."""

import shutil
import subprocess

import pytest

from lib.kernel import config, export, series, source
from lib.kernel.kbuild import Kbuild
from lib.kernel.tree import Tree
from lib.report import ToolError


def test_git_am_of_the_exported_series_gives_the_kernel_that_is_built(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        subprocess.run(["git", *identity, *arguments], cwd=linux, env=series.GIT_ENV, check=True)

    pristine = source.current()
    built = series.patched_files(pristine)
    mails = export.write(pristine, tmp_path / "mails")
    linux = tmp_path / "linux"
    series.write_files(linux, {name: text for name in built if (text := pristine.read(name))})
    git("init")
    git("add", "--all")
    git("commit", "-m", "Linux")
    git("am", "--whitespace=error", *mails)
    shutil.rmtree(linux / ".git")
    assert series.read_files(linux) == built


def test_options_that_kconfig_drops_are_named():
    wanted = {
        "CONFIG_NET": "y",
        "CONFIG_NO_SUCH_OPTION": "y",
        # It depends on INET, which is off.
        "CONFIG_MPTCP": "y",
        # x86 always selects it.
        "CONFIG_PERF_EVENTS": "n",
    }
    tree = Tree(source.current())
    with tree.lock(), pytest.raises(ToolError) as error:
        files = tree.sync(series.patched_files(tree.source))
        Kbuild(tree, config.Profile("test", wanted)).configure(files)
    named = {line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]}
    assert named == wanted.keys() - {"CONFIG_NET"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty", b"", "not a complete"),
        ("fragment", b"CONFIG_NET=y\n", "not a complete"),
        ("prose", b"CONFIG_X86_64=y\nhello\n", "prose:2"),
        ("config.gz", b"\x1f\x8b\x08", "cannot read"),
        ("binary", b"\xff\x00", "cannot read"),
    ],
)
def test_a_host_configuration_that_is_none_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ToolError, match=cause):
        config.for_host("test", tmp_path / name)


def test_a_distributions_key_files_are_dropped_but_the_users_own_are_kept(tmp_path):
    (tmp_path / "config").write_text(
        'CONFIG_X86_64=y\nCONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/a.pem"\n'
        'CONFIG_MODULE_SIG_KEY="/etc/keys/mine.pem"\n'
    )
    base = config.for_host("test", tmp_path / "config").base
    assert base == b'CONFIG_X86_64=y\nCONFIG_MODULE_SIG_KEY="/etc/keys/mine.pem"\n'
