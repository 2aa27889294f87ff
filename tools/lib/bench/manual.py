# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""The parts of the manual that are made from the published results."""

from pathlib import Path

from lib.bench import headline, record
from lib.bench.record import Record
from lib.bench.registry import BENCHMARKS
from lib.bench.tables import targets_table
from lib.cache import CHECKOUT
from lib.report import ToolError

PUBLISHED = CHECKOUT / "docs/benchmarks"
_PAGE = CHECKOUT / "docs/benchmarks.md"
_README = CHECKOUT / "README.md"


def tables(name: str, measured: Record) -> str:
    return f"{record.caption(measured)}\n\n{BENCHMARKS[name].render(measured['results'])}"


def targets(records: dict[str, Record]) -> str:
    return targets_table(
        target
        for name, measured in records.items()
        for target in BENCHMARKS[name].targets(measured["results"])
    )


def _filled(path: Path, blocks: dict[str, str]) -> str:
    """The page, with each block between its two markers."""
    page = path.read_text()
    for name, block in blocks.items():
        start, end = f"<!-- tools/bench {name} -->\n", f"<!-- end of {name} -->\n"
        if start not in page or end not in page:
            raise ToolError(f"{path} lacks {start.strip()} or {end.strip()}")
        page = f"{page.partition(start)[0]}{start}\n{block}\n{end}{page.partition(end)[2]}"
    return page


def generated() -> dict[Path, str]:
    """What each file should hold."""
    paths = {name: PUBLISHED / f"{name}.json" for name in BENCHMARKS}
    records = {name: record.read(path) for name, path in paths.items() if path.exists()}
    blocks = {name: tables(name, measured) for name, measured in records.items()}
    files = {_PAGE: _filled(_PAGE, blocks | {"targets": targets(records)})}
    if records.keys() >= headline.NEEDS:
        results = {name: measured["results"] for name, measured in records.items()}
        files[_README] = _filled(_README, {"headline": headline.tables(results)})
        files[PUBLISHED / "networks.svg"] = headline.picture(results)
    return files


def rewrite() -> None:
    for path, text in generated().items():
        path.write_text(text)
