# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""netiso policy check, and the JSON Schema. None of this needs the kernel."""

import json
import random
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXAMPLE = (HERE / "example.yaml").read_text()
SCHEMA = HERE.parent / "policy.schema.json"


def check(*arguments):
    command = ["netiso", "policy", "check", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def read(tmp_path):
    def meaning(content):
        path = tmp_path / "policy.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        done = check("--print", path)
        assert (done.returncode, bool(done.stdout)) == (1 if done.stderr else 0, not done.stderr)
        return done.stdout or done.stderr.replace(f"netiso: {path}:", "")

    return meaning


def test_defaults_are_to_enforce_and_to_deny(read):
    assert read("egress:\n  # - ports: 80\n") == (
        "version: 1\nmode: enforce\naudit: refusals\ndefault: {egress: deny, ingress: deny}\n"
        "egress: []\ningress: []\ndns:\n  lookups: []\n  min_ttl: 60\n"
    )


@pytest.mark.parametrize(
    "content",
    [
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.split("\n", 2)[2].encode("utf-8-sig"),
        EXAMPLE.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + EXAMPLE.encode("utf-16-be"),
        EXAMPLE.replace("\n", "  \n\n").rstrip(),
        "---\n" + EXAMPLE + "---\n",
        EXAMPLE.replace("tcp", "TCP").replace("egress", "Egress").replace("setuid", "CAP_SETUID"),
        EXAMPLE.replace("*.example.test", "*.Example.TEST.").replace("/usr,", "/usr/,"),
        EXAMPLE.replace("[5432]", '"5432"').replace("0.11/32", "0.11").replace("0-9", "0 - 9"),
    ],
    ids=[
        *("crlf", "notepad", "bom-before-a-key", "powershell", "big-endian", "blanks", "markers"),
        *("case", "endings", "short-forms"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(read, content):
    assert read(content) == read(EXAMPLE)
    assert "- {cidr: 10.244.0.11/32, ports: [5432], protocol: tcp}\n" in read(content)


MISTAKES = [
    ("", 1, "is empty"),
    ("mode: alert\negres: []", 2, 'unknown key "egres"'),
    ("egress:\n- {cidr: 10.0.0.0/8, port: 80}", 2, 'unknown key "port"'),
    ("default: deny\nDefault: allow", 2, "given twice"),
    ("version: 2\nnew: thing", 1, "knows only 1"),
    ("mode: [alert]", 1, "a single value"),
    ("default:", 1, "value is missing"),
    ("default: no", 1, "not one of allow, deny"),
    ("egress:\n  cidr: 10.0.0.0/8", 2, 'with "-" before each item'),
    ("egress:\n- {}", 2, "would match everything"),
    ("egress:\n- cidr: 10.0.0.0/8\n  ports:", 3, "list is empty"),
    ("egress:\n- cidr: 10.0.0.1/8", 2, "did you mean 10.0.0.0/8"),
    ("egress:\n- cidr: 10.0.0.0/33", 2, "from 0 to 32"),
    ("egress:\n- cidr: 010.0.0.0/8", 2, "not an address"),
    ("egress:\n- cidr: ! 10.0.0.0/8", 2, "tags"),
    ("egress:\n- ports: [65536]", 2, "from 1 to 65535"),
    ("egress:\n- ports: [080]", 2, "from 1 to 65535"),
    ("egress:\n- ports: [9-1]", 2, "backwards"),
    ("egress:\n- {ports: 1, protocol: icmp}", 2, "no ports"),
    ("egress:\n- fqdn: *.example.test", 2, "in quotes"),
    ("egress:\n- fqdn: a*.example.test", 2, "whole first label"),
    ("egress:\n- fqdn: https://example.test", 2, "leave out the scheme"),
    ("egress:\n- fqdn: 10.0.0.1", 2, "under cidr"),
    ("egress:\n- fqdn: bücher.test", 2, "xn--"),
    ("egress:\n- {fqdn: a.test, cidr: 10.0.0.1}", 2, "either cidr or fqdn"),
    ("dns: {resolvers: []}\negress:\n- fqdn: a.test", 3, "needs a resolver"),
    ("dns: {resolvers: [127.0.0.53]}", 1, "own loopback"),
    ("ingress:\n- fqdn: a.test", 2, "only for egress"),
    ("default: allow\negress:\n- {fqdn: a.test, action: deny}", 3, "address, since the default"),
    ("egress:\n- {fqdn: a.test, action: deny}\n- cidr: 10.0.0.0/8", 2, "line 3 allows that"),
    ("default: allow\ningress:\n- {binary: /a, action: deny}", 3, "program, since the default"),
    ("egress:\n- {fqdn: a.test, binary: /a, action: deny}\n- fqdn: '*'", 2, "with no binary"),
    ("egress:\n- binary: curl", 2, 'start with "/"'),
    ('egress:\n- binary: "/a\\0b"', 2, "NUL"),
    ("files:", 1, "[] for none"),
    ("files:\n- path: /etc", 2, "both path and access"),
    ("files:\n- {path: /etc/*, access: read}", 2, "wildcard"),
    ("files:\n- {path: /etc/../root, access: read}", 2, '".."'),
    ("capabilities: [net_admn]", 1, "not a capability"),
    ("default: deny\nmode:\xa0alert\negress: []", 2, "no-break space"),
    ("```yaml\nmode: alert\n```", 1, "Markdown fence"),
    ("egress:\n\t- ports: 1", 2, "not tabs"),
    ("egress: [{ports: 1}\nmode: alert", 2, "starts on line 1"),
    ("egress: &all []\ningress: *all", 2, "aliases"),
    ("mode: alert\n---\nmode: enforce", 3, "second document"),
    ("mode: alert\n# caf\xe9\n".encode("latin-1"), 2, "UTF-8"),
    ('mode: "\\e[2J"', 1, r"\x1b[2J"),
    ("egress: " + "[" * 100000, 1, "nested"),
    ("egress:\n" + "- ports: 1\n" * 4097, 4098, "more than 4096"),
    ("egress:\n" + f"- ports: {list(range(1, 4002))}\n" * 2, 3, "more than 8000"),
    ("mode: alert\n" + "#" * (1 << 20), 2, "larger than 1024 KiB"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES, ids=[each[2] for each in MISTAKES])
def test_a_mistake_is_named_with_its_line(read, text, line, cause):
    [message] = read(text).splitlines()
    assert message.startswith(f"{line}: ")
    assert cause in message


@pytest.mark.parametrize(
    "rules",
    [
        "{fqdn: a.b.test, action: deny}, {fqdn: '*.b.test'}",
        "{cidr: 10.0.0.0/8}, {fqdn: a.test, action: deny}",
        "{fqdn: a.test, ports: 80, action: deny}, {ports: 81-90}, {protocol: icmp}",
        "{fqdn: a.test, protocol: tcp, action: deny}, {protocol: udp}",
        "{binary: /a, cidr: 10.0.0.0/8, action: deny}, {binary: /a}, {cidr: 11.0.0.0/8}",
        "{binary: /a, cidr: 10.0.0.0/8, action: deny}, {cidr: '::/0'}",
    ],
    ids=["exception", "first", "other-ports", "other-protocol", "other-range", "other-family"],
)
def test_a_denial_that_the_pod_cannot_get_round_is_accepted(read, rules):
    assert "action: deny" in read(f"egress: [{rules}]")


def test_all_mistakes_are_named_at_once_with_windows_line_ends(read):
    messages = read("mode: on\r\n\r\negress:\r\n- ports: x\r\n- port: 1\r\n").splitlines()
    assert [message.split(":")[0] for message in messages] == ["1", "4", "5"]


def test_a_file_that_cannot_be_read_fails(tmp_path):
    done = check(tmp_path / "absent", tmp_path, HERE / "example.yaml")
    assert done.returncode == 1
    assert [line.split(": ")[-1] for line in done.stderr.splitlines()] == [
        "No such file or directory",
        "Is a directory",
    ]


def make_document(dice):
    """Mostly right, with now and then a wrong value or key."""

    def one(good, bad):
        return dice.choice([*bad, None, {}] if dice.random() < 0.06 else good)

    def some(good, bad):
        return one(good, bad) if dice.random() < 0.3 else many(lambda: one(good, bad), False)

    def many(make, limit=True):
        return [make() for _ in range(dice.randrange(3 if limit else 4))]

    def keys(chance, **makers):
        made = {key: make() for key, make in makers.items() if dice.random() < chance}
        return made | ({"other": 1} if dice.random() < 0.02 else {})

    names = ["a.test", "*.a.test", "*", "A_b.test."], ["a..b", "*a.b", "a.*", "1.2.3.4", "a" * 64]
    paths = ["/", "/a b", "/a/..b"], ["a", "", "/a/../b", "/a/*", 5]

    def action():
        return one(["allow", "deny"], ["drop", True])

    def rule():
        return keys(
            0.35,
            action=action,
            cidr=lambda: one(
                ["10.0.0.0/8", "1.2.3.4", "::/0", "fd00::1/128"],
                ["10.0.0.0/33", "256.0.0.0", "::/129", "a.test", 10],
            ),
            fqdn=lambda: one(*names),
            ports=lambda: some([1, 65535, "80", "1-65535"], [0, 65536, "a", "080", "1-", 1.5]),
            protocol=lambda: one(["tcp", "udp", "icmp"], ["sctp", 6]),
            binary=lambda: one(*paths),
        )

    def file_rule():
        rights = ["read", "write", "execute", "list"]
        return keys(0.9, path=lambda: one(*paths), access=lambda: some(rights, ["rw"]))

    capabilities = json.loads(SCHEMA.read_text())["definitions"]["capability"]["enum"]
    return keys(
        0.3,
        version=lambda: one([1], [0, 2]),
        mode=lambda: one(["enforce", "alert"], ["audit"]),
        audit=lambda: one(["refusals", "all"], [True]),
        default=lambda: dice.choice([action(), keys(0.7, egress=action, ingress=action)]),
        egress=lambda: many(rule),
        ingress=lambda: many(rule),
        dns=lambda: keys(
            0.5,
            resolvers=lambda: one([["10.0.0.1"], "fd00::1"], ["a.test", ["10.0.0.1"] * 9]),
            lookups=lambda: some(*names),
            min_ttl=lambda: one([0, 86400], [-1, 86401, "1m"]),
        ),
        sockets=lambda: some(["unix", "inet", "inet6", "netlink", "packet"], ["vsock"]),
        capabilities=lambda: some(capabilities, ["all"]),
        files=lambda: many(file_rule),
    )


VALIDATE = """
import json, sys, jsonschema
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
print(json.dumps(list(map(jsonschema.Draft7Validator(schema).is_valid, json.load(sys.stdin)))))
"""


def test_the_schema_and_the_parser_accept_the_same_documents(tmp_path):
    dice = random.Random(1)
    documents = [make_document(dice) for _ in range(2000)]
    paths = [tmp_path / f"{n}.json" for n in range(len(documents))]
    for path, document in zip(paths, documents, strict=True):
        path.write_text(json.dumps(document))
    # A schema cannot compare one rule with another.
    lines = [line for line in check(*paths).stderr.splitlines() if "get round" not in line]
    refused = {line.split(":")[1].strip() for line in lines}
    validate = ["/usr/bin/python3", "-c", VALIDATE, SCHEMA]
    valid = json.loads(subprocess.check_output(validate, input=json.dumps(documents).encode()))
    assert 500 < sum(valid) < 1500
    outcomes = zip(documents, paths, valid, strict=True)
    assert [document for document, path, ok in outcomes if ok == (str(path) in refused)] == []
