# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""What the command does before it needs privilege or the patched kernel."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parents[2]
CHECKOUT = HERE.parents[1]
COMMANDS = ["run", "attach", "detach", "list", "map", "probe", "trace"]


def complete(*words):
    script = """source /usr/share/bash-completion/bash_completion; source "$0"
        COMP_WORDS=(syscallbpf "$@") COMP_CWORD=$# COMP_LINE="syscallbpf $*"
        COMP_POINT=${#COMP_LINE}; _syscallbpf 2>/dev/null; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, HERE / "completion.bash", *words]
    return subprocess.check_output(command, text=True).split()


def test_help_and_completion_list_the_same_commands(sbpf):
    assert re.findall(r"^  (\w+) ", sbpf("--help").stdout, re.M) == COMMANDS
    assert complete("") == COMMANDS
    assert complete("map", "d") == ["dump", "delete"]
    assert re.fullmatch(r"syscallbpf \d+\.\d+\.\d+\n", sbpf("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_in_the_manual_the_man_page_and_the_completion(sbpf, command):
    text = sbpf(command, "--help").stdout
    options = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))
    assert set(complete(command, "--")) == options | {"--help"}
    page = (HERE / f"man/syscallbpf-{command}.1").read_text().replace("\\-", "-")
    manual = (CHECKOUT / "docs/command.md").read_text()
    assert [option for option in options if option not in page or option not in manual] == []


@pytest.mark.parametrize(
    "page", [*HERE.glob("man/*"), *CHECKOUT.glob("libsyscallbpf/*.3")], ids=lambda p: p.name
)
def test_a_man_page_formats_without_a_warning(page):
    done = subprocess.run(["groff", "-man", "-ww", "-z", page], capture_output=True, check=True)
    assert done.stderr == b""


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("", 2, "Usage: syscallbpf COMMAND"),
        ("rnu", 2, 'no command "rnu"'),
        ("run", 125, "name the BPF object"),
        ("run -- true", 125, "name the BPF object"),
        ("run x.o", 125, "name the command"),
        ("run --nope x.o -- true", 125, 'no option "--nope"'),
        ("run x.o --user", 125, "--user needs a value"),
        ("run --set x x.o -- true", 125, "NAME=VALUE"),
        ("run none.o -- true", 125, "none.o: No such file"),
        ("trace true", 125, 'after "--"'),
        ("trace -e wirte -- true", 125, 'did you mean "write"?'),
        ("attach x.o", 2, "a BPF object and a cgroup"),
        ("attach --fresh-maps x.o y", 2, "goes with --replace"),
        ("detach", 2, "name the attachment"),
        ("map get a", 2, 'too few arguments for "get"'),
        ("map show a", 2, 'no action "show"'),
        ("probe bnid", 2, 'did you mean "bind"?'),
    ],
)
def test_a_mistake_is_named(sbpf, args, status, message):
    done = sbpf(*args.split(), status=status)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--set", "nubmer=1"], 'no global variable "nubmer" (did you mean "number"?)'),
        (["--set", "byte=300"], "byte: 300 is outside 0 to 255"),
        (["--user", "no-such-user"], 'no user "no-such-user"'),
        (["--user", "4294967295"], 'no user "4294967295"'),
        (["--user", "root:\033[2J"], 'no group "\\x1b[2J"'),
    ],
)
def test_a_bad_setting_or_user_stops_run_before_the_command(sbpf, args, message):
    done = sbpf("run", sbpf.object("types"), *args, "--", "echo", "ran", status=125)
    assert message in done.stderr
    assert done.stdout == ""


def test_output_that_cannot_be_written_is_a_failure(sbpf):
    with open("/dev/full", "w") as full:
        assert subprocess.run([sbpf.path, "--help"], stdout=full, check=False).returncode == 1
