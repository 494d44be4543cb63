"""Fresh copies of a callback, so that what it remembers in one replay is gone in the next."""

import inspect
import io
import pickle
import sys
import sysconfig
import types
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import cloudpickle

T = TypeVar("T")
_PLAIN = {str, bytes, int, float, bool, type(None), tuple, list, dict, set, frozenset}
_PLAIN |= {types.FunctionType, types.MethodType, types.CellType, staticmethod, classmethod, property}
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def copier(value: T) -> Callable[[], T]:
    """A function that gives `value` as it is now, with copies of the closures and globals that it uses.

    Classes, modules and whatever cannot be copied, such as a lock or a connection, are shared with the original.
    """
    owner = getattr(value, "__self__", value)
    own_class = type(owner) if callable(value) and _is_users(type(owner).__module__) else None
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for name, module in list(sys.modules.items()) if _is_users(name) and name not in registered]
    file = io.BytesIO()
    pickler = _Pickler(file, own_class)
    for module in modules:  # Their functions are then copied like a notebook's, globals and all.
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler.dump(value)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return lambda: _Unpickler(file.getvalue(), pickler.shared).load()


@cache
def _is_users(name: str) -> bool:
    """Whether a module is the user's own code, as opposed to a library."""
    module = sys.modules.get(name)
    if not isinstance(module, types.ModuleType) or name.partition(".")[0] == "workbench":
        return False
    file = str(vars(module).get("__file__"))
    own = file.endswith(".py") and not file.startswith(_LIBRARIES) and "-packages" not in file
    return vars(module).get("__name__") == name and (own or name == "__main__")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, own_class: type | None) -> None:
        super().__init__(file)
        self.shared: list[Any] = []
        self.own_class: Any = own_class if type(own_class) is type else None

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in _PLAIN or value is self.own_class or _copies(value):
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        """A callable object's class is copied too, since its attributes and methods can hold state."""
        if value is not self.own_class:
            return super().reducer_override(value)
        attributes = {k: v for k, v in vars(value).items() if not k.startswith("__") or inspect.isfunction(v)}
        attributes = {k: v for k, v in attributes.items() if not inspect.ismemberdescriptor(v)}
        return type, (value.__name__, value.__bases__, {}), attributes, None, None, _fill


def _copies(value: Any) -> bool:
    if isinstance(value, type | types.ModuleType):
        return False
    try:
        return not isinstance(value.__reduce_ex__(pickle.HIGHEST_PROTOCOL), str)
    except Exception:
        return False


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.shared = shared

    def persistent_load(self, index: int) -> Any:
        return self.shared[index]


def _fill(kind: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(kind, name, value)
