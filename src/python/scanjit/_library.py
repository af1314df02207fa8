"""The C library through ctypes, which releases the GIL during each call."""

import ctypes
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from importlib import resources
from typing import Any

import numpy as np

from ._errors import EXCEPTIONS, ArgumentError, Error

DType = np.dtype[Any]
DTYPES: list[DType] = [np.dtype(name) for name in ("bool", "int32", "int64", "float32", "float64")]  # by scan_dtype
BOOL, I32, I64, F32, F64 = DTYPES


class Range(ctypes.Structure):
    _fields_ = [("lo", c_void_p), ("hi", c_void_p)]


class Source(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("path", c_char_p), ("text", c_char_p)]


class Builder(c_void_p):
    """A scan_builder, told apart from the other pointers."""


def _raise_unless_ok(status: int) -> None:
    if status:
        raise EXCEPTIONS.get(status, Error)(library.scan_last_error().decode(errors="replace"))


# A letter for each type: the result's, and then the parameters'.
TYPES: dict[str, Any] = {
    "-": None,
    "!": _raise_unless_ok,
    "?": c_bool,
    "B": Builder,
    "d": c_double,
    "i": c_int,
    "l": c_int64,
    "p": c_void_p,
    "R": Range,
    "s": c_char_p,
    "S": POINTER(Source),
    "z": c_size_t,
}
PROTOTYPES = """
    version s  last_error s  text_free -p  dtype_name si  op_name si
    parse_options_new !p  parse_options_free -p  parse_options_define !pss  parse_options_add_import_path !ps
    program_parse_with !sszpp  program_parse_file_with !spp  program_free -p  program_source Spz  program_name sp
    program_add_axis !psipzp  program_tangent !ppzp  program_adjoint !ppzp  program_warning spz
    size_is_independent ?ps
    argument_count zp  argument_name spz  argument_role ipz  argument_dtype ipz  argument_rank ipz
    argument_extent spzi  argument_default ppz  argument_attribute spzs  argument_shape_for !pppzzp
    options_new !p  options_free -p  options_set_strategy !ps  options_set_threads !pi
    options_set_check !p?  options_set_while_limit !pl  options_set_layout !ppz  options_set_size !psl
    options_set_sleef_math !p?
    jit_compile !ppp  kernel_free -p  kernel_run !ppz  explain !ppp  emit !ppsp  tune !pppzdpppp
    builder_new Bs  builder_finish !Bp  builder_source -Bssz  builder_locate -Bii
    size pBs  input pBsiip  parameter pBsip  output pBsiip  bind -pp  named pps  assert -Bps  print -Bsip
    int pBl  float pBd  bool pB?  cast ppi  apply piip  power ppp  call pBsip
    stack pip  index ppip  slice ppippp  update ppipp  transpose ppip  reverse pp  concat ppp  broadcast ppiR
    axis Rpi  zip RRR  map pBsR  also pBsR  scan pBsRi  for pBsRi  while -Bs  prologue -B  body -B  epilogue -B
    state pBsp  next -pp  final pp  break -Bp  where -Bp  if -Bp  else -B  yield -Bp  end pB  result ppi
""".split()


def _load() -> ctypes.CDLL:
    """A wheel carries the library. Without one, the system's is used."""
    own = resources.files(__package__) / "libscanjit.so"
    loaded = ctypes.CDLL(str(own) if own.is_file() else "libscanjit.so.0")
    for name, letters in zip(PROTOTYPES[::2], PROTOTYPES[1::2], strict=True):
        function = getattr(loaded, f"scan_{name}")
        function.restype, *function.argtypes = (TYPES[letter] for letter in letters)
    return loaded


library = _load()


class Owned:
    """An object of the library: `make` is given these arguments and a place for it, and `free` ends it."""

    def __init__(self, free: Any, make: Any, *arguments: object) -> None:
        self._as_parameter_ = c_void_p()
        make(*arguments, ctypes.byref(self._as_parameter_))
        weakref.finalize(self, free, self._as_parameter_).atexit = False  # another thread may still be running it


def text_from(make: Any, *arguments: object, then: tuple[None, ...] = ()) -> str:
    text = c_char_p()
    make(*arguments, ctypes.byref(text), *then)
    copy = text.value or b""
    library.scan_text_free(text)
    return copy.decode(errors="replace")


def encoded(text: str) -> bytes:
    if not isinstance(text, str) or "\0" in text:
        raise ArgumentError(f"{text!r:.60} must be a string without a zero character")
    return text.encode(errors="surrogateescape")


def strings(names: list[str]) -> tuple[object, int]:
    return (c_char_p * len(names))(*map(encoded, names)), len(names)


def dtype_name(dtype: DType) -> str:
    return str(library.scan_dtype_name(DTYPES.index(dtype)).decode())
