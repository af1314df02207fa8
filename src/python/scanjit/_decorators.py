"""Kernels that are written as Python functions."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack, overload

import numpy as np

from ._annotations import Type, Types, nearest_dtype
from ._assumptions import Assumptions
from ._definition import Definition
from ._errors import ArgumentError, ProgramError
from ._executable import Dims, Executable, Settings, keep
from ._expressions import Inlined, UndefinedName
from ._flow import UNBOUND, each_leaf, rebuilt
from ._kernel import Kernel, Options, Selection
from ._library import F64
from ._signatures import Signature
from ._statements import Translator
from ._values import Axis, Value, is_numeric

Function = Callable[..., Any]


class Translation(NamedTuple):
    executable: Executable
    assumptions: Assumptions
    dims: Dims | None = None


class Decorated(Kernel, Inlined):
    __wrapped__: Function

    def __init__(self, function: Function, options: Options) -> None:
        self._definition, self._settings = Definition(function), Settings.of(options)
        functools.update_wrapper(self, function)

    def _inline(self, translator: Translator, args: list[Any], named: dict[str, Any]) -> Any:
        return translator.inline(self._definition, args, named)


class ColumnKernel(Decorated):
    _translation: Translation | None = None

    def _plain(self) -> Executable:
        if not (self._translation and self._translation.assumptions.hold()):
            definition, t = self._definition, Signature(self._definition)
            result = t.run(definition, t.declared_inputs(), None)
            executable = t.finish(result, definition.annotations.get("return"), self._settings, t.solid)
            self._translation = Translation(executable, t.assumptions)
        return self._translation.executable


class Form(NamedTuple):
    """What an operator's program depends on, of one argument."""

    dtype: np.dtype[Any]
    is_weak: bool
    shape: tuple[int, ...]
    dims: tuple[Hashable, ...] | None = None


def _form(value: Any) -> Any:
    """A string or None is built into the program."""
    if type(value) is np.ndarray:
        return Form(value.dtype, False, value.shape)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return rebuilt(value, map(_form, value))
    array = value if hasattr(value, "dtype") and hasattr(value, "shape") else np.asarray(value)
    dtype = F64 if array.dtype.kind in "iu" and np.ma.is_masked(value) else array.dtype
    return Form(dtype, type(value) in (bool, int, float), array.shape, getattr(value, "dims", None))


def _flattened(item: Any) -> list[Any]:
    is_leaf = not isinstance(item, tuple) or isinstance(item, Form)
    return [item] if is_leaf else [leaf for part in item for leaf in _flattened(part)]


def _numbers(items: Iterable[Any]) -> list[Any]:
    """The numbers and arrays among these and within their tuples."""
    found = []
    for item in items:
        if isinstance(item, tuple):
            found += _numbers(item)
        elif item is not None and not isinstance(item, str):
            found.append(item)
    return found


class Fields(Signature):
    """An operator's inputs. Their sizes are settled last, when it is known which axes have met."""

    def __init__(self, definition: Definition, forms: Iterable[Any]) -> None:
        super().__init__(definition)
        labelled = sorted(
            (each for each in forms if isinstance(each, Form) and each.dims), key=lambda each: -len(each.shape)
        )
        self.dims = tuple(dict.fromkeys(dim for each in labelled for dim in each.dims or ()))
        self._named = {dim: Axis(dim) for dim in self.dims}
        self._sizes = self.new_block(None)
        self._axes: list[tuple[Axis, int, Any]] = []

    def field(self, keyword: str, form: Any, annotation: Type | Types | None) -> Any:
        if not isinstance(form, Form):
            if not isinstance(form, tuple):
                return form
            parts = (
                annotation.parts
                if isinstance(annotation, Types) and len(annotation.parts) == len(form)
                else [None] * len(form)
            )
            fields = getattr(form, "_fields", range(len(form)))
            return rebuilt(
                form, [self.field(f"{keyword}_{name}", *each) for name, *each in zip(fields, form, parts, strict=True)]
            )
        dtype = annotation.dtype if isinstance(annotation, Type) else nearest_dtype(form.dtype)
        if dtype is None:
            raise ArgumentError(f"argument '{keyword}' is {form.dtype}, but must hold bools, integers or floats")
        if self.dims and form.shape and form.dims is None:
            raise ArgumentError(f"'{keyword}' has axes, and other inputs are DataArrays, so it must be one too")
        axes = [self._named[dim] for dim in form.dims] if form.dims else [Axis() for _ in form.shape]
        is_unit = [length == 1 and not form.dims for length in form.shape]
        extents = [self.add("int", 1) for _ in axes]
        self._axes += [(axes[at], length, extents[at]) for at, length in enumerate(form.shape) if not is_unit[at]]
        is_weak = not form.shape and (annotation.is_weak if isinstance(annotation, Type) else form.is_weak)
        value = self.input(keyword, self.free_name(keyword), Type(dtype, is_weak=is_weak), extents, axes)
        if form.dims:
            spread = value.like(axes=value.axes + (None,) * (len(self.dims) - len(axes)))
            order = [*form.dims, *(dim for dim in self.dims if dim not in form.dims)]
            view = self.transposed(spread, [order.index(dim) for dim in self.dims])
        elif any(is_unit):
            view = self.index(value, tuple(slice(1 if unit else None) for unit in is_unit))
        else:
            return value
        self.share(view, [value])
        return view

    def settle_sizes(self) -> tuple[str, ...]:
        """Axes that have met have one size, and differ by constants. Gives each one's extent."""
        least: dict[Axis, int] = {}
        for axis, length, _ in self._axes:
            least[axis.root()] = min(length, least.get(axis.root(), length))
        with self.inside(self._sizes):
            sizes = {root: self.add("size", self.free_name(f"n{number}")) for number, root in enumerate(least)}
            for axis, length, extent in self._axes:
                offset = self.add("int", length - least[axis.root()])
                extent.function, extent.arguments = "apply", (0, [sizes[axis.root()], offset])
        return tuple(
            f"{sizes[axis.root()].arguments[0]} + {length - least[axis.root()]}" for axis, length, _ in self._axes
        )


class Operator(Decorated):
    """A function of whole fields. It is translated for the types and ranks of each call's arguments."""

    _depends_on_arguments = True

    def __init__(self, function: Function, options: Options) -> None:
        super().__init__(function, options)
        self._signature = self._definition.signature
        self._translations: dict[Hashable, Translation] = {}
        self._by_program: dict[Hashable, Translation] = {}
        self._places: dict[Hashable, list[int]] = {}
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in self._signature.parameters.values()):
            raise ProgramError(Translator(self._definition).place.describe("an operator cannot take *args or **kwargs"))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name not in ("__wrapped__", "__annotations__")}
        return object.__new__, (type(self),), state | {"_translations": {}, "_by_program": {}}

    @functools.cached_property
    def _defaults(self) -> list[Any]:
        return [each.default for each in self._signature.parameters.values()]

    def _body(self, t: Translator, arguments: dict[str, Any]) -> Any:
        return t.run(self._definition, arguments, None)

    def _annotation(self, keyword: str) -> Type | Types | None:
        return self._definition.annotations.get(keyword)

    def _usual_form(self, keyword: str) -> Any:
        """Without a call, an argument is one column, unless its annotation or default says that it is a scalar."""
        annotation, default = self._annotation(keyword), self._signature.parameters[keyword].default
        if default is not inspect.Parameter.empty:
            return _form(default)
        return Form(F64, False, (2,) * len(annotation.extents) if isinstance(annotation, Type) else (2,))

    def _plain(self) -> Executable:
        return self._translation(tuple(map(self._usual_form, self._signature.parameters))).executable

    def _translation(self, key: tuple[Any, ...]) -> Translation:
        if (known := self._translations.get(key)) and known.assumptions.hold():
            return known
        forms, leaves = dict(zip(self._signature.parameters, key, strict=True)), _flattened(key)
        t = Fields(self._definition, leaves)
        result = self._body(t, {name: t.field(name, form, self._annotation(name)) for name, form in forms.items()})
        if changed := [name for value, (name, _) in t.inputs.items() if value in t.scope.heap]:
            t.refuse(
                f"'{self._definition.name}' changes '{changed[0]}', but an operator must leave its arguments alone"
            )
        kinds = [
            each._replace(shape=tuple(n == 1 for n in each.shape)) if isinstance(each, Form) else each
            for each in leaves
        ]
        program = (*kinds, *t.settle_sizes())
        if not ((known := self._by_program.get(program)) and known.assumptions.hold()):
            try:
                known = self._by_program[program] = self._finish(t, result)
            except ProgramError as error:
                shapes = ", ".join(f"{name} {form.shape}" for name, form in forms.items() if isinstance(form, Form))
                raise ProgramError(f"{error}\n  in a call with the shapes {shapes}") from None
        keep(self._translations, key, known)
        return known

    def _finish(self, t: Fields, result: Any) -> Translation:
        outputs: list[Value] = []

        def shaped(value: Value) -> Value:
            outputs.append(value.like(axes=tuple(filter(None, value.axes))) if t.dims else t.solid(value))
            return outputs[-1]

        annotation = self._annotation("return")
        fields = Types((None,) * len(annotation.parts), annotation.fields) if isinstance(annotation, Types) else None
        executable = t.finish(result, fields, self._settings, shaped)
        dims: dict[str, Hashable] = {}
        for argument, value in zip(executable.program.arguments, [*t.inputs, *outputs], strict=True) if t.dims else ():
            pairs = list(zip(argument.extents, filter(None, value.axes), strict=True))
            for extent in argument.extents:
                names = tuple(axis.root().name or axis.name or extent for own, axis in pairs if own == extent)
                if dims.setdefault(extent, names) != names:
                    t.refuse(f"the dimensions {dims[extent]} and {names} cannot both be cut to the length {extent}")
        return Translation(executable, t.assumptions, dims or None)

    def _select(self, args: Sequence[object], named: Mapping[str, object], dims: Dims | None) -> Selection:
        if dims:
            raise ArgumentError("an operator takes no dims=; give the dimension's name as the axis of its scan")
        values = [*args, *named.values(), *self._defaults]
        given = [values[at] for at in self._places.get((len(args), *named)) or self._bind(len(args), *named)]
        translation = self._translation(tuple(map(_form, given)))
        return translation.executable, _numbers(given), {}, translation.dims

    def _bind(self, count: int, *keywords: str) -> list[int]:
        """For each parameter, its place among a call's arguments, which are followed by the defaults."""
        try:
            bound = self._signature.bind(*range(count), **{name: count + at for at, name in enumerate(keywords)})
        except TypeError as error:
            raise ArgumentError(f"in the call of '{self._definition.name}': {error}") from None
        defaults = enumerate(self._signature.parameters, count + len(keywords))
        places = self._places[count, *keywords] = [bound.arguments.get(name, at) for at, name in defaults]
        return places

    def __repr__(self) -> str:
        return f"<scanjit operator {self._definition.name}{self._signature}>"


def _definitions(functions: Function | Iterable[Function] | None) -> list[Definition]:
    return [Definition(each) for each in ([functions] if callable(functions) else functions or ())]


class ScanOperator(Operator):
    def __init__(
        self,
        function: Function,
        options: Options,
        axis: Hashable,
        forward: bool,
        init: object,
        passes: tuple[list[Definition], list[Definition], list[Definition]],
    ) -> None:
        super().__init__(function, options)
        prologues, epilogues, self._projections = passes
        self._axis, self._forward, self._init = axis, forward, 0.0 if init is None and not prologues else init
        self._passes = [
            *(("prologue", each) for each in prologues),
            ("body", self._definition),
            *(("epilogue", each) for each in epilogues),
        ]
        fields = list(self._signature.parameters.values())[1:]
        if not fields or any(each.name == "init" for each in fields):
            message = "a scan operator takes its state and then at least one field, and none is called 'init'"
            raise ProgramError(Translator(self._definition).place.describe(message))
        self._signature = inspect.Signature(
            [*fields, inspect.Parameter("init", inspect.Parameter.KEYWORD_ONLY, default=None)]
        )

    def _annotation(self, keyword: str) -> Type | Types | None:
        if keyword == "return":
            return None if self._projections else super()._annotation(keyword)
        return super()._annotation(next(iter(self._definition.signature.parameters)) if keyword == "init" else keyword)

    def _usual_form(self, keyword: str) -> Any:
        if self._signature.parameters[keyword].default is not inspect.Parameter.empty:
            return super()._usual_form(keyword)
        if isinstance(self._axis, int):
            return Form(F64, False, (2,) * max(self._axis + 1, -self._axis))
        return Form(F64, False, (2,), (self._axis,))

    def _typed(self, t: Translator, item: Any, annotation: Type | Types | None) -> Any:
        if isinstance(annotation, Types) and isinstance(item, tuple) and len(item) == len(annotation.parts):
            return rebuilt(item, [self._typed(t, *each) for each in zip(item, annotation.parts, strict=True)])
        if not isinstance(annotation, Type) or not is_numeric(item):
            return item
        if t.type_of(item)[0].kind == "f" != annotation.dtype.kind:
            t.refuse(f"'{self._definition.name}' is given a float where it declares {annotation.dtype}")
        value = t.value(item, annotation.dtype)
        return value.like(is_weak=annotation.is_weak and not value.axes)

    def _body(self, t: Translator, arguments: dict[str, Any]) -> Any:
        return self._scan(t, arguments, None)

    def _inline(self, translator: Translator, args: list[Any], named: dict[str, Any]) -> Any:
        bound = translator.in_python(self._signature.bind, *args, **named)
        bound.apply_defaults()
        return self._scan(translator, bound.arguments, translator.place)

    def _scan(self, t: Translator, arguments: dict[str, Any], caller: Any) -> Any:
        given = {name: self._typed(t, t.contents(item), self._annotation(name)) for name, item in arguments.items()}
        if (initial := given.pop("init")) is None:
            initial = (
                UNBOUND if self._init is None else self._typed(t, t._as_item(self._init), self._annotation("init"))
            )
        initial = each_leaf(lambda item: t.value(item) if isinstance(item, np.ndarray) else item, initial)
        fields = [t.value(leaf) for leaf in _flattened(tuple(given.values())) if is_numeric(leaf)]
        if not any(each.axes for each in fields):
            t.refuse(f"'{self._definition.name}' needs a field, but is given only numbers")

        def run(definition: Definition, *items: Any) -> Any:
            if len(definition.signature.parameters) != len(items):
                place = f"{definition.file}:{definition.node.lineno}"
                t.refuse(f"'{definition.name}' at {place} must take {len(items)} arguments")
            return t.run(definition, dict(zip(definition.signature.parameters, items, strict=True)), caller)

        def level(definition: Definition, state: Any, *elements: Value) -> tuple[Any, Any]:
            rest = iter(elements)
            items = [each_leaf(lambda leaf: next(rest) if is_numeric(leaf) else leaf, item) for item in given.values()]
            state = run(definition, state, *items)
            return state, run(self._projections[0], state) if self._projections else state

        passes: Any = [(kind, functools.partial(level, definition)) for kind, definition in self._passes]
        return t.scan(fields, self._axis, self._forward, initial, passes)


@overload
def kernel(function: Function, /) -> Decorated: ...
@overload
def kernel(**options: Unpack[Options]) -> Callable[[Function], Decorated]: ...
def kernel(function: Function | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a kernel of a function for one column, whose arguments are declared as in `t: f64["z"]`."""

    def decorate(function: Function) -> Decorated:
        made = ColumnKernel(function, options)
        with contextlib.suppress(UndefinedName):
            made._plain()
        return made

    return decorate if function is None else decorate(function)


@overload
def field_operator(function: Function, /) -> Decorated: ...
@overload
def field_operator(**options: Unpack[Options]) -> Callable[[Function], Decorated]: ...
def field_operator(function: Function | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes one kernel of a function of whole fields, which may call scan operators."""
    return functools.partial(Operator, options=options) if function is None else Operator(function, options)


def scan_operator(
    *,
    axis: Hashable = -1,
    forward: bool = True,
    init: object = None,
    prologue: Function | Iterable[Function] | None = None,
    epilogue: Function | Iterable[Function] | None = None,
    project: Function | None = None,
    **options: Unpack[Options],
) -> Callable[[Function], Decorated]:
    """Applies a function of a state and one level of each field along `axis`, a number or a dimension's name.

    The state starts as `init`: 0.0 by default, or nothing if there is a prologue. Each prologue and epilogue stands in
    for the function at one level. The result holds each level's state, or what `project` gives for it.
    """
    passes = _definitions(prologue), _definitions(epilogue), _definitions(project)
    return lambda function: ScanOperator(function, options, axis, forward, init, passes)
