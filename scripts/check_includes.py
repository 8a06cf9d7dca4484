"""Checks that includes point one way: down the layers, and never from one dialect to another."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"

# From the bottom up.
LAYERS = [
    "base",
    "journal",
    "core",
    "postgres",
    "access",
    "http",
    "push",
    "cluster",
    "api",
    "server",
    "cli",
    "main.c",
]

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def objection(source: tuple[str, ...], header: tuple[str, ...]) -> str | None:
    """Why source may not include header. Both are the parts of a path below src/."""
    if ".." in header:
        return "name a header by its path below src/"
    if header[0] not in LAYERS:
        return None
    if LAYERS.index(header[0]) > LAYERS.index(source[0]):
        return f"{source[0]} lies below {header[0]}"
    if source[0] == header[0] == "api" and len(header) > 2 and header[1] != source[1]:
        return f"the dialect {header[1]} is private to itself"
    return None


def faults() -> Iterator[str]:
    for path in sorted(SOURCES.rglob("*.[ch]")):
        source = path.relative_to(SOURCES)
        if source.parts[0] not in LAYERS:
            yield f"src/{source}: {source.parts[0]} is not among the layers in {__file__}"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            include = INCLUDE.match(line)
            if include and (reason := objection(source.parts, Path(include[1]).parts)):
                yield f"src/{source}:{number}: includes {include[1]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
