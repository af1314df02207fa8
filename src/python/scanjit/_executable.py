"""A program with its options, and the code that calls have compiled for it."""

import functools
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _labelled, _lazy
from ._convert import as_input, as_output
from ._errors import ArgumentError, suggestion
from ._interface import Interface, Naming, leaves, plain_naming
from ._library import Owned, encoded, library, text_from
from ._plan import Axes, Plan, Repeat
from ._program import IN_PLACE, Program

# Besides NumPy's own arrays, the values whose type tells their shape.
FORMED = float, int, np.generic, type(None)
Dims = Mapping[str, Hashable]


class Settings(NamedTuple):
    strategy: str | None = None
    threads: int = 0
    while_limit: int | None = None
    check: bool = False
    sleef_math: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        for name, value in options.items():
            if name not in cls._fields:
                raise ArgumentError(f"there is no option '{name}'{suggestion(name, cls._fields)}")
            most = {"threads": 1 << 31, "while_limit": 1 << 63}.get(name)
            if most and value is not None and not (isinstance(value, int | np.integer) and abs(int(value)) < most):
                raise ArgumentError(f"{name}= cannot be {value!r}")
        return cls(**{name: value for name, value in options.items() if value is not None})

    def options(self) -> Owned:
        options = Owned(library.scan_options_free, library.scan_options_new)
        if self.strategy is not None:
            library.scan_options_set_strategy(options, encoded(self.strategy))
        library.scan_options_set_threads(options, self.threads)
        library.scan_options_set_check(options, self.check)
        library.scan_options_set_sleef_math(options, self.sleef_math)
        if self.while_limit is not None:
            library.scan_options_set_while_limit(options, self.while_limit)
        return options


class Call(NamedTuple):
    """The arguments of a call, in the order of the program's inputs and outputs."""

    inputs: list[Any]
    outputs: list[Any]
    sizes: dict[str, int]


def _is_among(values: list[Any], module: str, name: str) -> bool:
    """No value can be of a type from a module that nobody has imported."""
    kind = getattr(sys.modules.get(module), name, ())
    return any(isinstance(value, kind) for value in values)


def _is_lazy(call: Call) -> bool:
    return _is_among(call.inputs, "dask.array", "Array")


def keep(cache: dict[Hashable, Any], key: Hashable, value: object) -> None:
    if len(cache) >= 256:
        cache.clear()
    cache[key] = value


class Executable:
    def __init__(self, program: Program, settings: Settings, naming: Naming | None = None) -> None:
        settings.options()  # refuses a bad one now
        self.program, self.settings = program, settings
        self.interface = Interface(program, naming or plain_naming(program))
        self.tuned: dict[Axes, str] = {}
        self._mapped: dict[Axes, Program] = {(): program}
        self._kernels: dict[tuple[Axes, int], Owned] = {}
        self._plans: dict[Hashable, Plan] = {}
        self._repeats: dict[Hashable, Repeat] = {}
        inputs = list(enumerate(program.inputs))
        self._extents = [(at, each) for at, each in inputs if each.name in program.sizes and not each.extents]
        self._updated = [(at, program.outputs.index(each)) for at, each in inputs if each.role == IN_PLACE]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.program.source, self.settings, self.interface.naming, tuple(self.tuned.items()))

    def __dask_tokenize__(self) -> object:
        return repr(self.__reduce__()[1])

    def __call__(self, args: Sequence[object], named: Mapping[str, object], out: object, dims: Dims | None) -> Any:
        interface = self.interface
        values = [*args, *named.values(), *interface.destinations(out)]
        forms = [(a.shape, a.strides, a.dtype, a.flags.num) if type(a) is np.ndarray else type(a) for a in values]
        key: tuple[Any, ...] = *named, *forms
        if dims is None and (repeat := self._repeats.get(key)):
            results = repeat.run(values)
        else:
            inputs, sizes = interface.bind(args, named)
            call = Call(inputs, values[len(args) + len(named) :], sizes)
            if self._is_labelled(call, dims) or _is_lazy(call):
                return interface.result(interface.naming.returns, self._run_leaving_inputs(call, dims))
            plan, arrays = self._prepare(call, self.settings.threads, True)
            results = self._run(plan, arrays, self.settings.threads)
            places = interface.places(len(args), named)
            if places and not self._extents and all(type(a) is np.ndarray or isinstance(a, FORMED) for a in values):
                keep(self._repeats, key, Repeat(plan, places, call.inputs, call.outputs, arrays))
        if out is None:
            results = [each if each.ndim else each[()] for each in results]
        return interface.result(interface.naming.returns, results)

    def _is_labelled(self, call: Call, dims: Dims | None) -> bool:
        if _is_among(call.inputs, "xarray", "DataArray") or _is_among(call.inputs, "xarray", "Variable"):
            return True
        if dims:
            raise ArgumentError("dims= names the dimensions of xarray's DataArrays, but no input is one")
        return False

    def _run_leaving_inputs(self, call: Call, dims: Dims | None) -> list[Any]:
        for place, _ in self._updated:
            if (name := self.program.inputs[place].name) not in leaves(self.interface.naming.returns):
                raise ArgumentError(
                    f"'{self.program.name}' changes '{name}' without returning it, but a call with xarray's or dask's "
                    "arrays changes no input; return it, or work on a .copy()"
                )
        if self._is_labelled(call, dims):
            labelled = _labelled.Labelled(self.program, call.inputs, call.outputs, dims or {})
            return labelled.wrap(self._run_leaving_inputs(Call(labelled.inputs, labelled.outputs, call.sizes), None))
        if not _is_lazy(call):
            return self._run(*self._prepare(call, self.settings.threads, False), self.settings.threads)
        if any(each is not None for each in call.outputs):
            raise ArgumentError("out= cannot take the lazy result of a call on dask's arrays")
        return _lazy.apply(self.program, self._task, call.inputs, self._sizes(call))

    def _task(self, sizes: dict[str, int], inputs: list[Any]) -> list[NDArray[Any]]:
        """dask runs a task on each core, so a task has one thread."""
        return self._run(*self._prepare(Call(inputs, [None] * len(self.program.outputs), sizes), 1, False), 1)

    def _sizes(self, call: Call) -> dict[str, int]:
        sizes = call.sizes.copy()
        for place, argument in self._extents:
            value = as_input(call.inputs[place], argument)
            if value.size != 1:
                raise ArgumentError(f"'{argument.name}' is part of an extent, so it must be a single integer")
            sizes[argument.name] = value.item()
        return sizes

    def _prepare(self, call: Call, threads: int, in_place: bool) -> tuple[Plan, list[NDArray[Any]]]:
        """The plan, and the arrays for it: the inputs and then the outputs."""
        program, given = self.program, call.outputs
        inputs = list(map(as_input, call.inputs, program.inputs))
        outputs = [
            None if array is None else as_output(array, each, False)
            for array, each in zip(given, program.outputs, strict=True)
        ]
        for place, output in self._updated:
            if in_place and given[output] is None and isinstance(call.inputs[place], np.ndarray):
                inputs[place] = outputs[output] = as_output(call.inputs[place], program.inputs[place], True)
        sizes = self._sizes(call) if self._extents else call.sizes
        key = threads, *sizes.items(), *[None if a is None else a.shape + a.strides for a in inputs + outputs]
        if plan := self._plans.get(key):
            return plan, inputs + plan.complete(inputs, outputs)
        plan = Plan(program, inputs, outputs, sizes)
        mapped = self._program_over(plan.axes)
        arrays = inputs + plan.complete(inputs, outputs)
        plan.describe(mapped, arrays)
        keep(self._plans, key, plan)
        return plan, arrays

    def _program_over(self, axes: Axes) -> Program:
        if axes not in self._mapped:
            self._mapped[axes] = self._program_over(axes[1:]).with_leading_axis(f"axis{axes[0][0]}", axes[0][1])
        return self._mapped[axes]

    def _options(self, plan: Plan, arrays: list[NDArray[Any]], threads: int) -> Owned:
        strategy = self.tuned.get(plan.axes, self.settings.strategy)
        options = self.settings._replace(strategy=strategy, threads=threads).options()
        library.scan_options_set_layout(options, *plan.arguments(arrays))
        return options

    def _run(self, plan: Plan, arrays: list[NDArray[Any]], threads: int) -> list[NDArray[Any]]:
        if plan.kernel is None:
            if (plan.axes, threads) not in self._kernels:
                options = self._options(plan, arrays, threads)
                compiled = Owned(library.scan_kernel_free, library.scan_jit_compile, plan.mapped, options)
                self._kernels[plan.axes, threads] = compiled
            plan.kernel = self._kernels[plan.axes, threads]
        library.scan_kernel_run(plan.kernel, *plan.arguments(arrays))
        return arrays[len(self.program.inputs) :]

    def _first_run(
        self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None
    ) -> tuple[Plan, list[NDArray[Any]], int]:
        """What a call would run, and on how many threads. For dask's arrays that is the first task."""
        inputs, sizes = self.interface.bind(args, named)
        call, threads = Call(inputs, self.interface.destinations(None), sizes), self.settings.threads
        if self._is_labelled(call, dims):
            call = call._replace(inputs=_labelled.Labelled(self.program, inputs, call.outputs, dims or {}).inputs)
        if _is_lazy(call):
            call, threads = call._replace(inputs=_lazy.first_blocks(self.program, call.inputs, self._sizes(call))), 1
        return *self._prepare(call, threads, False), threads

    def explain(self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None) -> str:
        if not args and not named:
            options = self.settings._replace(strategy=self.tuned.get((), self.settings.strategy)).options()
            return text_from(library.scan_explain, self.program, options)
        plan, arrays, threads = self._first_run(args, named, dims)
        options = self._options(plan, arrays, threads)
        leading = {f"axis{axis}": plan.geometry.leading[axis] for axis, _ in plan.axes}
        for name, value in (leading | plan.geometry.sizes).items():
            library.scan_options_set_size(options, name.encode(), max(value, 0))
        return text_from(library.scan_explain, plan.mapped, options)

    def tune(self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None, seconds: float) -> str:
        plan, arrays, threads = self._first_run(args, named, dims)
        trial = plan.mapped, self._options(plan, arrays, threads), *plan.arguments(arrays), seconds
        self.tuned[plan.axes] = text_from(library.scan_tune, *trial, None, None, then=(None,))
        self._kernels, self._plans, self._repeats = {}, {}, {}
        return self.tuned[plan.axes]


@functools.lru_cache(maxsize=64)
def _restore(
    source: tuple[str, str], settings: Settings, naming: Naming, tuned: tuple[tuple[Axes, str], ...]
) -> Executable:
    """A worker unpickles a kernel for each task, and compiles it once."""
    executable = Executable(Program.parse(*source), settings, naming)
    executable.tuned.update(tuned)
    return executable
