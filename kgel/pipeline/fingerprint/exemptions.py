"""What stages use that is left out of their fingerprints, since it cannot change an artifact."""

import ast

from kgel.pipeline.fingerprint.definitions import Definition
from kgel.pipeline.fingerprint.scopes import Function

EXEMPT = {
    "kgel.progress": "It only shows how far a stage has come.",
    "kgel_common.errors:require": "It returns nothing, and only words a refusal.",
    "kgel_common.errors:require_positive": "It returns nothing, and only words a refusal.",
    "kgel_common.devices:pick_device": "An artifact is reused whichever device made it.",
    "kgel_common.devices:_has_cuda": "It is a step of `pick_device`.",
    "kgel_common.kernels.jit:_cache_folder": "It only says where machine code is kept.",
}
"""Each module or `module:name` that is not followed, with the reason."""

SCHEMA_MODULE = "warehouse.schema.declaration"
DESCRIPTION = "doc"
"""The parameter that describes a table or a column, in the functions and classes of SCHEMA_MODULE.

Descriptions go to the catalog and the manual, and never into an artifact.
"""


def is_exempt(module: str, name: str) -> bool:
    """Return whether a module's function, class or constant is left out of fingerprints."""
    return module in EXEMPT or f"{module}:{name}" in EXEMPT


def without_description(call: ast.Call, callee: Definition) -> ast.Call:
    """Return a call without the description of the table or column that it declares, if any."""
    if callee.module.name != SCHEMA_MODULE:
        return call
    arguments = list(call.args)
    parameters = _positional_parameters(callee.statements[0])
    if DESCRIPTION in parameters[: len(arguments)]:
        position = parameters.index(DESCRIPTION)
        if not any(isinstance(argument, ast.Starred) for argument in arguments[: position + 1]):
            del arguments[position]
    keywords = [keyword for keyword in call.keywords if keyword.arg != DESCRIPTION]
    return ast.Call(call.func, arguments, keywords)


def _positional_parameters(callee: ast.stmt) -> list[str]:
    """Return the names of a function's positional parameters, or of a dataclass's fields."""
    if isinstance(callee, Function):
        return [parameter.arg for parameter in (*callee.args.posonlyargs, *callee.args.args)]
    if isinstance(callee, ast.ClassDef):
        return [ast.unparse(line.target) for line in callee.body if isinstance(line, ast.AnnAssign)]
    return []
