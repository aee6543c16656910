"""Rules of the package's layout that the import contracts in pyproject.toml cannot state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import spark_mining

ROOT = Path(spark_mining.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in ROOT.rglob("*.py")
}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in MODULES.values() for node in nodes(tree, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_no_imports_form_a_cycle_even_inside_functions():
    def targets(node):
        modules = (f"{node.module}.{alias.name}" for alias in node.names)
        return {module if module in MODULES else node.module for module in modules}

    graph = {name: set().union(*map(targets, nodes(tree, ast.ImportFrom))) for name, tree in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) >= len(MODULES)


def test_only_the_backends_ask_whether_rows_are_on_spark():
    asking = [
        name for name, tree in MODULES.items() if any(node.id == "is_spark" for node in nodes(tree, ast.Name))
    ]
    assert asking
    assert [name for name in asking if name.split(".")[1] not in ("backends", "ml")] == []
