"""Root's kernel cache is closed to other users, and must stay so, as it holds pickles. So it is read beforehand."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

from redshank.native import jit

_PACKAGE = Path(jit.__file__).parents[1]
_LOADED_WITH_A_MODEL = _PACKAGE / "learn"


def hold_kernels() -> None:
    """Load all that has been compiled. Whatever has not is compiled in memory when it is first called."""
    for source in _PACKAGE.rglob("*.py"):
        if not source.is_relative_to(_LOADED_WITH_A_MODEL) and b"\n@kernel" in source.read_bytes():
            import_module(".".join(source.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"))
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(f"{_PACKAGE.name}.")]
    kernels: set[Any] = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    for kernel in kernels:
        if not isinstance(kernel._cache, NullCache):
            for signature, machine, *_ in kernel._cache._cache_file._load_index():
                if machine == kernel.targetctx.codegen().magic_tuple():
                    kernel.compile(signature)
            kernel._cache = NullCache()
    jit._cache_folder.cache_clear()
