"""The single file in which a pod receives the package `inprocess`.

The file travels in an annotation of each pod, so docstrings and type annotations are removed, and all modules but the
entry point are compressed.
"""

import ast
import base64
import functools
import re
import zlib
from importlib import resources as package_files

from rankwire import inprocess
from rankwire.inprocess.launch import HOOKED_LAUNCHERS

_HEADER = "# rankwire's in-process hook, generated from the package rankwire.inprocess.\n"
_ENTRY_MODULE = "bootstrap"


class _Minifier(ast.NodeTransformer):
    """Removes the syntax that has no effect at run time. Fields of classes keep their annotations."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


class _EntryModuleMinifier(_Minifier):
    """Also removes the remaining syntax that Python 2.7 lacks, and assigns `constants`."""

    def __init__(self, constants: dict[str, str]) -> None:
        self._constants = constants

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module in ("__future__", "typing") else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.Assign([node.target], node.value, lineno=node.lineno)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if (name := ast.unparse(node.targets[0])) in self._constants:
            node.value = ast.Constant(self._constants[name])
        return node


@functools.cache
def build_hook_source() -> str:
    """Build the text of `sitecustomize.py`."""
    trees = {
        file.name.removesuffix(".py"): ast.parse(file.read_text())
        for file in sorted(package_files.files(inprocess).iterdir(), key=str)
        if file.name.endswith(".py") and file.name != "__init__.py"
    }
    entry_tree = trees.pop(_ENTRY_MODULE)
    wrapper_source = _unparse(_EntryModuleMinifier({}).visit(trees.pop("wrapper")))
    fields = [*(name, _unparse(_Minifier().visit(tree))) for name, tree in trees.items()]
    program_names = {spelling.split()[0] for launcher in HOOKED_LAUNCHERS for spelling in launcher.spellings}
    constants = {
        "WRAPPER_SOURCE": wrapper_source,
        "ARCHIVE": base64.b64encode(zlib.compress("\0".join(fields).encode(), 9)).decode(),
        "LAUNCHER_PROGRAMS": " ".join(sorted(program_names)),
    }
    return f"{_HEADER}{_unparse(_EntryModuleMinifier(constants).visit(entry_tree))}\n"


def _unparse(tree: ast.AST) -> str:
    """Return the source of `tree`, indented with tabs. No string literal in it spans lines."""
    return re.sub(r"(?m)^(?: {4})+", lambda indent: "\t" * (len(indent[0]) // 4), ast.unparse(tree))
