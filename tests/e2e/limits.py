"""The numbers in docs/limits.md. Tests take theirs from here, so the page cannot go stale."""

import re

from harness import ROOT

# To bytes or milliseconds.
UNITS = {None: 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20}
UNITS |= {"s": 1000, "hours": 3_600_000, "days": 86_400_000}

_ROW = re.compile(r"^\| (\w+) \| ([^|]+) \| ([\d,]+)(?: (\w+))? \|", re.MULTILINE)

# By "Where: What".
LIMITS = {
    f"{row[1]}: {row[2]}": int(row[3].replace(",", "")) * UNITS[row[4]]
    for row in _ROW.finditer((ROOT / "docs/limits.md").read_text())
}
