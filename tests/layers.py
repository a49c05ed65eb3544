"""Checks the crate's imports: each part uses only those before it, and no files form a circle.

A name counts as an import of the file that defines it, however it is re-exported.
"""

import functools
import graphlib
import pathlib
import re
import sys

SOURCE = pathlib.Path(__file__).parents[1] / "src"
PARTS = [
    "error",
    "simd",
    "data",
    "pass",
    "loss",
    "kernel",
    "select",
    "scale",
    "center/solver",
    "center/global",
    "center/stderr",
    "center/locate",
    "center/joint",
    "center/fits",
    "center/lane",
    "center/derivative",
    "center/tile",
    "center/batch",
    "center/layout",
    "center/spatial",
    "center/api",
    "scatter",
    "best_constant",
    "evaluate",
    "impurity",
    "boosting",
    "metrics",
    "python",
]
USE = re.compile(r"\buse ([^;]+);")
MODULES = {
    tuple(part for part in path.relative_to(SOURCE).with_suffix("").parts if part != "mod"): path
    for path in SOURCE.rglob("*.rs")
}
MODULES[()] = MODULES.pop(("lib",))


def expand(tree):
    """The paths in a `use` tree."""
    if inner := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        flat = ",".join(inner[1] + leaf for leaf in inner[2].split(",") if leaf)
        return expand(tree[: inner.start()] + flat + tree[inner.end() :])
    return [tuple(path.split("::")) for path in tree.split(",")]


@functools.cache
def paths_in(module):
    code = re.sub(r"//.*", "", MODULES[module].read_text("utf-8")).split("\nmod tests {")[0]
    trees = USE.findall(code) + re.findall(r"\b(?:crate|super)(?:::\w+)+", USE.sub("", code))
    return [path for tree in trees for path in expand("".join(tree.split()))]


def definers(module, path):
    """The modules that define what `path` names, as seen from `module`."""
    first = path[0]
    if first not in ("crate", "super", "self") and (*module, first) not in MODULES:
        return set()
    while path:
        first, *path = path
        step = {"crate": (), "super": module[:-1], "self": module}.get(first, (*module, first))
        if step not in MODULES:
            if MODULES[module].stem not in ("lib", "mod"):
                break
            found = set()
            for *source, name in paths_in(module):
                if first in ("*", name):
                    found |= definers(module, (*source, name))
                elif name == "*":
                    found |= definers(module, (*source, first)) - definers(module, source)
            return found or {module}
        module = step
    return {module}


def rank(module):
    name = "/".join(module) + "/"
    return next((at for at, part in enumerate(PARTS) if name.startswith(part + "/")), None)


def main():
    imports = {
        module: set().union(*(definers(module, path) for path in paths_in(module))) - {module}
        for module in MODULES
    }
    for module, used in imports.items():
        if module in ((), ("center",)):
            continue
        if rank(module) is None:
            sys.exit(f"{MODULES[module]} is in none of the parts that {__file__} lists")
        for other in used:
            if rank(other) is None or rank(other) > rank(module):
                sys.exit(f"{MODULES[module]} imports {MODULES[other]}, which is in a later part")
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        sys.exit("These import each other: " + ", ".join("::".join(m) for m in error.args[1][1:]))


if __name__ == "__main__":
    main()
