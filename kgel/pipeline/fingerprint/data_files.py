"""The SQL and text that code reads from beside its module, and the part of it that counts."""

import ast
import hashlib
import re
from pathlib import PurePosixPath

from kgel.pipeline.fingerprint.source import Source

_SQL_TOKEN = re.compile(
    r"""
    --[^\n]* | /\*.*?\*/                    # A comment.
    | (?P<token>
        [eE]'(?:\\.|''|[^'\\])*'            # A string with backslash escapes.
        | '(?:''|[^'])*' | "(?:""|[^"])*"   # A string, or a quoted name.
        | (?P<tag>\$\w*\$).*?(?P=tag)       # A string between dollars.
        | \w+
        | \S
    )
    """,
    re.VERBOSE | re.DOTALL,
)
_INLINE_SQL = re.compile(r" *\n\s*(?:--.*\n\s*)*(?:SELECT|FROM|WITH|CREATE|INSERT|COPY)\s")
"""How a query starts that is written in triple quotes."""


def without_sql_layout(sql: str) -> str:
    """Return SQL without its comments, and with one space between each two tokens."""
    return " ".join(match["token"] for match in _SQL_TOKEN.finditer(sql) if match["token"])


def canonical_string(text: str) -> str:
    """Return a string of the code as it is, unless it is a query, whose layout does not count."""
    return without_sql_layout(text) if _INLINE_SQL.match(text) else text


def file_named_by(node: ast.AST, module_path: PurePosixPath) -> str | None:
    """Return the one file that an expression names, if it has one of three usual forms.

    They are `Path(__file__)` followed by `.with_suffix(".sql")`, `.with_name("a.sql")` or
    `.parent / "a.sql"`.
    """
    match node:
        case ast.Call(ast.Attribute(path, "with_suffix"), [ast.Constant(str(suffix))]):
            return str(module_path.with_suffix(suffix)) if _is_own_path(path) else None
        case ast.Call(ast.Attribute(path, "with_name"), [ast.Constant(str(name))]):
            return str(module_path.parent / name) if _is_own_path(path) else None
        case ast.BinOp(ast.Attribute(path, "parent"), ast.Div(), ast.Constant(str(name))):
            return str(module_path.parent / name) if _is_own_path(path) else None
    return None


def _is_own_path(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("Path"), [ast.Name("__file__")]):
            return True
    return False


def data_files_near(module_path: PurePosixPath, source: Source) -> list[str]:
    """Return every file but Python's in a module's folder and below."""
    paths = source.files_under(str(module_path.parent))
    return [path for path in paths if not path.endswith(".py")]


def data_digest(path: str, source: Source) -> str:
    """Return a hash of a data file's content. In SQL, comments and layout do not count."""
    content = source.files[path]
    if path.endswith(".sql"):
        sql = without_sql_layout(content.decode(errors="surrogateescape"))
        content = sql.encode(errors="surrogateescape")
    return hashlib.sha256(content).hexdigest()
