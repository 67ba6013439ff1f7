"""Python modules imported from a folder, apart from any other folder's of the same name.

The folder becomes a package that is named after its path and its code. So two folders never share
a module, an edit makes a new package, and `sys.path` stays as it is.
"""

import builtins
import hashlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_PREFIX = "_metersift_folder_"


def importable_name(module: str, folder: Path) -> str:
    """The name that imports `module` from the folder, or its own name if the folder lacks it."""
    code = [(path, path.read_bytes()) for path in sorted(folder.absolute().glob("**/[!.]*.py"))]
    package = ModuleSpec(_PREFIX + hashlib.sha256(repr(code).encode()).hexdigest()[:16], None)
    package.submodule_search_locations = [str(folder.absolute())]
    sys.modules.setdefault(package.name, module_from_spec(package))
    return _name_in(package.name, module)


def _name_in(package: str, module: str) -> str:
    top = Path(sys.modules[package].__path__[0], module.partition(".")[0])
    is_there = top.with_suffix(".py").is_file() or any(top.glob("**/*.py"))
    return f"{package}.{module}" if is_there else module


def _import_in(
    package: str, name: str, scope: Any = None, _: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    """The `import` statement of the folder's modules, which finds their siblings first."""
    target = name if level else _name_in(package, name)
    module = __import__(target, scope, None, fromlist, level)
    if fromlist or target == name:
        return module
    # `import a.b` binds `a`, and not the package that stands for the folder.
    return sys.modules[f"{package}.{name.partition('.')[0]}"]


class _Importer(SourceFileLoader):
    """Finds and runs the modules of those packages, and no others."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: Any = None, /) -> Any:
        is_ours = name.startswith(_PREFIX)
        return FileFinder(path[0], (cls, [".py"])).find_spec(name) if is_ours and path else None

    def get_code(self, fullname: str) -> CodeType:
        """From the source: cached bytecode misses an edit made within the same second."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        own_import = partial(_import_in, self.name.partition(".")[0])
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": own_import}
        super().exec_module(module)


sys.meta_path.insert(0, _Importer)
