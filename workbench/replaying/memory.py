"""Give a callback its own copy of what it remembers, and share the rest.

Data, and the functions, classes and objects of the user's own code, are copied. Locks, connections and other libraries'
objects are shared, since a copy of one would not work. The originals are only ever read.
"""

import asyncio
import builtins
import copy
import functools
import inspect
import itertools
import operator
import queue
import random
import sys
import sysconfig
import threading
import types
from abc import ABCMeta
from collections import deque
from collections.abc import Callable, MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from typing import Any

from workbench.gate.settings import Settings

_ATOMS = (str, bytes, int, float, bool, type(None))
_CONTAINERS = (dict, list, set, deque)
_DATA = (MutableMapping, MutableSequence, MutableSet, random.Random, itertools.count)
_NEEDED_AT_BIRTH = ("__module__", "__doc__", "__slots__", "__orig_bases__")
_CACHED = type(functools.cache(len))
_LIBRARY_PATHS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# Classes of libraries that hold nothing but what the user gives them.
_PLAIN_BASES = {
    "object",
    "ABC",
    "Generic",
    "Protocol",
    "BaseModel",
    "BaseSettings",
    "SimpleNamespace",
    "Thread",
    "cached_property",
}


class Memory:
    """Makes the copies for one pass over a capture. What two things share, their copies share too."""

    def __init__(self) -> None:
        self._packages = {"__main__"}
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._watched: list[tuple[Callable[[], list[Any]], list[Any]]] = []

    def own(self, callback: Any) -> Any:
        """The copy of a callback. Its package counts as the user's own code, even if it is installed."""
        package = str(getattr(getattr(callback, "func", callback), "__module__", "")).partition(".")[0]
        if package not in ("workbench", "agents", *sys.stdlib_module_names):
            self._packages.add(package)
        return self.copy(callback)

    def adopt(self, fresh: Any) -> Any:
        """An object that is nobody else's, now of the copy of its class, so that its methods use the copied memory.

        An object whose class has a say in copying may be no copy at all, and is left alone.
        """
        kind = self.copy(type(fresh))
        if kind is not type(fresh) and not hasattr(kind, "__deepcopy__") and kind.__new__ is object.__new__:
            object.__setattr__(fresh, "__class__", kind)
        return fresh

    def changed(self) -> bool:
        """Whether anything has been written to a copy, which means that the callback remembers."""
        for read, before in self._watched:
            now = read()
            if len(now) != len(before) or any(map(operator.is_not, now, before)):
                return True
        return False

    def watch(self, read: Callable[[], list[Any]]) -> None:
        self._watched.append((read, read()))

    def copy(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if id(value) not in self._copies:
            self._keep(value, self._make(value))
        return self._copies[id(value)][1]

    def _keep(self, value: Any, twin: Any) -> Any:
        """Note a copy before it is filled, in case it contains itself."""
        self._copies[id(value)] = value, twin
        return twin

    def _make(self, value: Any) -> Any:
        match value:
            case _ if value.__class__ is not type(value):  # A proxy or a mock.
                return value
            case types.FunctionType():
                return self._function(value)
            case types.CellType():
                return self._cell(value)
            case types.MethodType():
                return types.MethodType(self.copy(value.__func__), self.copy(value.__self__))
            case types.BuiltinMethodType() if isinstance(value.__self__, _CONTAINERS):
                return getattr(self.copy(value.__self__), value.__name__)
            case staticmethod() | classmethod():
                return type(value)(self.copy(value.__func__))
            case property():
                return property(*self.copy((value.fget, value.fset, value.fdel)))
            case functools.partial():
                return functools.partial(self.own(value.func), *self.copy(value.args), **self.copy(value.keywords))
            case types.ModuleType() if self._is_own(vars(value)):
                return _Module(self._globals(vars(value)))
            case type():
                return self._class(value)
            case Settings():
                return self._gate(value)
            case tuple() if type(value) is tuple or hasattr(value, "_fields"):
                return tuple.__new__(type(value), map(self.copy, value))
            case dict() | list() | set() | deque():
                return self._container(value)
            case queue.Queue() | queue.SimpleQueue():
                return self._queue(value)
            case asyncio.Queue():  # What is put here reaches none of the app's workers either.
                return asyncio.Queue()
        if type(value) is _CACHED and self.copy(value.__wrapped__) is not value.__wrapped__:
            return self._cached(value)
        if self._is_plain(type(value)):
            return self._instance(value)
        if isinstance(value, _DATA) or hasattr(type(value), "__array__"):
            with suppress(Exception):
                twin = copy.deepcopy(value)
                # Only its size tells, since it may make its items anew for each reader.
                self.watch(lambda: [None] * operator.length_hint(twin))
                return twin
        return value

    def _is_own(self, module: dict[str, Any]) -> bool:
        """Whether a module's namespace is of the user's own code."""
        package = str(module.get("__name__")).partition(".")[0]
        file = str(module.get("__file__"))
        if package in self._packages:
            return True
        installed = file.startswith(_LIBRARY_PATHS) or "-packages" in file
        return not installed and package != "workbench" and package not in sys.stdlib_module_names

    def _is_own_class(self, kind: type) -> bool:
        return self._is_own(getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": kind.__module__}))

    def _is_plain(self, kind: type) -> bool:
        """Whether a class is the user's throughout. One with `__del__` would close what its copy shares."""
        own = all(base.__name__ in _PLAIN_BASES or self._is_own_class(base) for base in kind.__mro__)
        return own and kind not in (object, threading.Thread) and not hasattr(kind, "__del__")

    def _globals(self, real: dict[str, Any]) -> Any:
        if id(real) not in self._copies:
            self._keep(real, _Globals(real, self))
        return self._copies[id(real)][1]

    def _function(self, function: Any) -> Any:
        """A library's function keeps its globals. As a decorator, it may hold the user's function in its closure."""
        own = self._is_own(function.__globals__)
        if not own and not hasattr(function, "__wrapped__"):
            return function
        namespace = self._globals(function.__globals__) if own else function.__globals__
        closure = self.copy(function.__closure__)
        twin = self._keep(function, types.FunctionType(function.__code__, namespace, closure=closure))
        functools.update_wrapper(twin, function, updated=())
        for name in ("__defaults__", "__kwdefaults__", "__dict__"):
            setattr(twin, name, self.copy(getattr(function, name)))
        return twin

    def _cached(self, function: Any) -> Any:
        """A cache starts empty, except that of a getter such as `get_settings()`, whose one object the app may fill."""
        if function.cache_info().currsize and not inspect.signature(function).parameters:
            held = self.copy(function())
            if held is not function():
                return functools.cache(lambda: held)
        return functools.lru_cache(**function.cache_parameters())(self.copy(function.__wrapped__))

    def _cell(self, cell: types.CellType) -> Any:
        twin = self._keep(cell, types.CellType())
        with suppress(ValueError):  # The cell is still empty.
            twin.cell_contents = self.copy(cell.cell_contents)
            self.watch(lambda: [twin.cell_contents])
        return twin

    def _container(self, value: Any) -> Any:
        twin = self._keep(value, copy.copy(value))
        if isinstance(twin, dict):
            for key, item in list(twin.items()):
                twin[key] = self.copy(item)
            self.watch(lambda: [*twin.keys(), *twin.values()])
            return twin
        if not isinstance(twin, set):
            items = list(map(self.copy, twin))
            twin.clear()
            twin.extend(items)
        self.watch(lambda: list(twin))
        return twin

    def _queue(self, value: Any) -> Any:
        """What is put here reaches none of the app's workers, so it has no limit and `join` does not wait."""
        twin = self._keep(value, queue.Queue())
        twin.queue.extend(list(getattr(value, "queue", ())))
        twin.join = twin.task_done = lambda: None
        return twin

    def _class(self, kind: type) -> Any:
        """The class built anew, unless it has a metaclass or a hook that might notice."""
        hooked = any("__init_subclass__" in vars(base) and self._is_own_class(base) for base in kind.__mro__)
        if type(kind) not in (type, ABCMeta) or hooked or not (self._is_own_class(kind) and self._is_plain(kind)):
            return kind
        bases = self.copy(kind.__bases__)
        if id(kind) in self._copies:  # A member of a base has led here already.
            return self._copies[id(kind)][1]
        members = {name: item for name, item in vars(kind).items() if name in _NEEDED_AT_BIRTH}
        members |= {"__qualname__": kind.__qualname__, "_real_class": kind}
        if hasattr(kind, "__dataclass_fields__"):  # Libraries check data against the real class.
            members["__class__"] = property(lambda _: kind)
        try:
            twin = self._keep(kind, _Twin(kind.__name__, bases, members))
        except TypeError:  # A base is shared, and has a metaclass of its own.
            return kind
        for name in vars(kind).keys() - vars(twin).keys():
            setattr(twin, name, self.copy(vars(kind)[name]))
        self.watch(lambda: [member for name, member in vars(twin).items() if not name.startswith("__")])
        return twin

    def _instance(self, value: Any) -> Any:
        kind = self.copy(type(value))
        if id(value) in self._copies:  # Its class holds it.
            return self._copies[id(value)][1]
        is_shared = kind is type(value) or isinstance(value, types.SimpleNamespace)
        twin = self._keep(value, copy.copy(value) if is_shared else object.__new__(kind))
        if twin is not value:
            for name, item in _attributes(value).items():
                object.__setattr__(twin, name, self.copy(item))
            self.watch(lambda: list(_attributes(twin).values()))
        return twin

    def _gate(self, gate: Any) -> Any:
        """A gate is given other memory by whoever replays it, but its functions may have some of their own."""
        twin = self._keep(gate, copy.copy(gate))
        vars(twin).update({name: self._own_throughout(value) for name, value in vars(twin).items()})
        return twin

    def _own_throughout(self, setting: Any) -> Any:
        if isinstance(setting, dict):
            return {key: self._own_throughout(item) for key, item in setting.items()}
        if isinstance(setting, tuple):
            return tuple.__new__(type(setting), map(self._own_throughout, setting))
        return self.own(setting) if callable(setting) and not isinstance(setting, type) else setting


def _attributes(value: Any) -> dict[str, Any]:
    state: Any = object.__getstate__(value)
    fields, slots = state if isinstance(state, tuple) else (state, {})
    return {**(fields or {}), **{name: item for name, item in slots.items() if name != "__dict__"}}


class _Twin(ABCMeta):
    """The copy of a class. It equals the real one, as a key too, and counts that one's instances as its own."""

    def __eq__(cls, other: object) -> bool:
        return cls is other or vars(cls).get("_real_class", cls) is other

    def __hash__(cls) -> int:
        return object.__hash__(vars(cls).get("_real_class", cls))

    def __instancecheck__(cls, value: Any) -> bool:
        return cls in type(value).__mro__ or isinstance(value, vars(cls).get("_real_class", ()))


class _Globals(dict[str, Any]):
    """A module's globals, each copied when it is first used, so that the rest of a notebook is never touched.

    They serve as the built-ins too, which is where `import` and the body of a class look.
    """

    def __init__(self, real: dict[str, Any], memory: Memory) -> None:
        super().__init__({name: value for name, value in list(real.items()) if name.startswith("__")})
        self.update(__builtins__=self, __import__=lambda *args, **options: memory.copy(__import__(*args, **options)))
        self.real = real
        self.memory = memory
        self.given = dict(self)
        memory.watch(lambda: [name for name in self if self[name] is not self.given.get(name, self)])

    def __missing__(self, name: str) -> Any:
        found = self.memory.copy(self.real[name]) if name in self.real else vars(builtins)[name]
        self[name] = self.given[name] = found
        return found


class _Module:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__[name]
        except KeyError:
            raise AttributeError(name) from None
