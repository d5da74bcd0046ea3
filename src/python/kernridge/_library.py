"""The functions of kernridge.h, and handles that free themselves."""

import ctypes
import json
import logging
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, cast

import numpy as np

library = ctypes.CDLL(str(Path(__file__).with_name("libkernridge.so")))

# Functions that are not listed return a status, and take pointers alone.
for _name, _result, _arguments in [
    ("kr_context_message", c_char_p, [c_void_p]),
    ("kr_context_report", c_char_p, [c_void_p]),
    ("kr_options_size", c_size_t, []),
    ("kr_option_at", ctypes.c_bool, [c_int, c_void_p]),
    ("kr_predictions_count", c_int64, [c_void_p]),
    ("kr_predictions_extra", ctypes.POINTER(c_double), [c_void_p, c_char_p, c_void_p]),
    ("kr_model_label_count", c_int64, [c_void_p]),
    ("kr_predictions_values", ctypes.POINTER(c_double), [c_void_p]),
    ("kr_predictions_forces", ctypes.POINTER(c_double), [c_void_p]),
    ("kr_predictions_extrapolation", ctypes.POINTER(c_double), [c_void_p]),
    ("kr_predictions_atom_energies", ctypes.POINTER(c_double), [c_void_p]),
    ("kr_predictions_atom_starts", ctypes.POINTER(c_int64), [c_void_p]),
    ("kr_potential_work_size", c_int64, [c_void_p]),
    ("kr_potential_evaluate_in_cell", c_double, [c_void_p] * 8),
    ("kr_potential_save_frame", c_int, [c_void_p] * 4 + [c_double, c_char_p]),
]:
    getattr(library, _name).restype = _result
    getattr(library, _name).argtypes = _arguments

ARGUMENT_ERROR, INPUT_ERROR, STOPPED = 1, 2, 7
# It notes each text in a dictionary. Python code here would swallow a KeyboardInterrupt.
LISTENER = ctypes.CFUNCTYPE(None, ctypes.py_object, c_char_p, c_double)(dict.__setitem__)
POLLER = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.py_object)(next)
LEVELS = {-1.0: logging.INFO, -2.0: logging.WARNING}  # KR_NOTE and KR_WARNING


class Error(RuntimeError):
    """A failure that the library reports."""


class InputError(Error, ValueError):
    """A wrong option, or unusable data."""


class StoppedError(Error):
    """The time limit came. The checkpoint is saved, and the same call goes on from it."""


ERRORS = {ARGUMENT_ERROR: InputError, INPUT_ERROR: InputError, STOPPED: StoppedError}


class Arrays(ctypes.Structure):
    """kr_arrays."""

    _fields_ = (
        ("count", c_int64),
        ("feature_count", c_int64),
        ("features", c_void_p),
        ("atom_counts", c_void_p),
        ("numbers", c_void_p),
        ("positions", c_void_p),
        ("forces", c_void_p),
        ("cells", c_void_p),
        ("periodic", c_void_p),
        ("stresses", c_void_p),
        ("column_count", c_int64),
        ("column_names", ctypes.POINTER(c_char_p)),
        ("columns", c_void_p),
    )


class Handle:
    """Owns one object of the library. ctypes passes it as its pointer."""

    def __init__(self, kind: str) -> None:
        self._as_parameter_ = c_void_p()
        self.address = ctypes.byref(self._as_parameter_)
        self.borrowed: object = None  # what must outlive it

        destroy = getattr(library, f"kr_{kind}_destroy")
        weakref.finalize(self, destroy, self.address).atexit = False  # a thread may still use it

    def __deepcopy__(self, memo: object) -> "Handle":
        return self  # nothing changes the library's objects, so copies share them


class OptionInfo(ctypes.Structure):
    """kr_option_info."""

    _fields_ = (
        *((name, c_char_p) for name in ("name", "value", "topics", "help")),
        *((name, ctypes.c_bool) for name in ("repeats", "is_programs")),
    )


def list_options() -> list[OptionInfo]:
    options: list[OptionInfo] = []
    while library.kr_option_at(len(options), ctypes.byref(option := OptionInfo())):
        options.append(option)
    return options


# A list repeats these, and is joined with commas for the others.
REPEATED_OPTIONS = {option.name for option in list_options() if option.repeats}


class Options:
    """kr_options, from the command line's names with underscores. None leaves an option open."""

    def __init__(self, context: "Context", values: Mapping[str, object]) -> None:
        self._as_parameter_ = ctypes.create_string_buffer(library.kr_options_size())
        self._texts: list[bytes] = []  # the library borrows them
        for name, given in values.items():
            if name == "standardize" and str(given).lower() in ("0", "0.0", "false", "no", "off"):
                name, given = "no_standardize", True
            option = name.rstrip("_").replace("_", "-").encode()
            is_list = isinstance(given, list | tuple | range | np.ndarray)
            items = list(cast(Iterable[object], given)) if is_list else [given]
            if is_list and option not in REPEATED_OPTIONS:
                items = [",".join(map(str, items))]
            for value in items:
                if value is not None and str(value) != "False":
                    self._texts.append(os.fsencode(str(value)))
                    context.call("kr_options_set", self, option, self._texts[-1])


def _log(heard: dict[bytes, float]) -> None:
    """Without any set-up of logging, Python shows the warnings and drops the notes."""
    for text in list(heard):
        if level := LEVELS.get(heard.pop(text)):
            logging.getLogger("kernridge").log(level, text.decode(errors="replace"))


def _poll(heard: dict[bytes, float], raised: list[BaseException]) -> Iterator[bool]:
    """Gives Python its turn during a call, and says whether to cancel it.

    Signal handlers run as soon as Python code does. A generator goes on inside its `try`, whereas
    a function would raise KeyboardInterrupt on entry, where ctypes drops it.
    """
    try:
        yield False
        while True:
            _log(heard)
            yield False
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    while True:
        yield True


class Context(Handle):
    """This process alone, or the ranks of an mpi4py communicator."""

    def __init__(self, comm: Any = None) -> None:
        super().__init__("context")
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may inherit a held one
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.ranks: int = 1 if comm is None else comm.Get_size()
        if comm is None:
            failed = library.kr_context_create(self.address)
        else:
            failed = library.kr_context_create_mpi(comm.py2f(), self.address)
        if failed:
            raise Error("cannot start; mpi4py must use the MPI that kernridge was built with")
        self._heard: dict[bytes, float] = {}
        library.kr_context_listen(self, LISTENER, ctypes.py_object(self._heard))

    def call(self, function: str, *arguments: object) -> dict[str, Any]:
        """Returns the report, or raises the library's message, or what a signal handler raised."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            raised: list[BaseException] = []
            poll = _poll(self._heard, raised)
            next(poll)
            library.kr_context_poll(self, POLLER, ctypes.py_object(poll))
            status = getattr(library, function)(self, *arguments)
            _log(self._heard)
            if raised:
                raise raised.pop()
            if status:
                message = library.kr_context_message(self).decode(errors="replace")
                raise ERRORS.get(status, Error)(message)
            return dict(json.loads(library.kr_context_report(self)))

    def create(self, kind: str, function: str, *arguments: object) -> tuple[Handle, dict[str, Any]]:
        """Calls a function whose last argument receives a new object."""
        handle = Handle(kind)
        handle.borrowed = arguments if kind == "predictions" else None
        return handle, self.call(function, *arguments, handle.address)
