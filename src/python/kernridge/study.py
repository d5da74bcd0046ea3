"""The studies of the command line. Each returns what its command prints with --json."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from . import _data, _results
from ._data import Samples
from ._library import Context, Handle, InputError, Options
from .model import Model

Report = dict[str, Any]

READING_OPTIONS = (
    {"limit", "skip_missing", "label_file", "forces", "gradients"}
    | {"only", "as_given", "stress_order"}
    | {f"{kind}_unit" for kind in ("energy", "length", "force")}
)


class Study:
    """Labelled samples to study. The arguments are those of `Model.train`.

    Options given here hold for every method, and each method takes those of its command
    but for the options of reading, such as `limit`.
    """

    def __init__(
        self,
        samples: Samples,
        columns: Mapping[str, Any] | None = None,
        *,
        forces: Any = None,
        stress: Any = None,
        comm: Any = None,
        **options: object,
    ) -> None:
        self._context = Context(comm)
        self._options = options
        self._data = _data.load(self._context, samples, options, columns, forces, stress)
        self._remake = partial(Study, samples, columns, forces=forces, stress=stress, **options)

    def __copy__(self) -> "Study":
        return self  # nothing changes a study

    def __deepcopy__(self, memo: object) -> "Study":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has the samples as they were given: the arrays, or the names of the files."""
        if self._context.ranks > 1:
            raise TypeError("one rank cannot pickle a study that several hold")
        return self._remake, ()

    def _settings(self, options: Mapping[str, object]) -> Options:
        if late := sorted(READING_OPTIONS & options.keys()):
            raise InputError(f"the samples are read already; give {late[0]} to Study itself")
        return Options(self._context, {**self._options, **options})

    @staticmethod
    def _data_of(other: "Study | None") -> Handle | None:
        return other._data if other else None

    def plan(self, **options: object) -> Report:
        return self._context.call("kr_plan", self._data, self._settings(options))

    def cross_validate(self, **options: object) -> Report:
        """Also has the arrays "prediction", "residual", "fold" and "surprise"."""
        result, report = self._context.create(
            "predictions", "kr_cross_validate", self._data, self._settings(options)
        )
        report["prediction"] = _results.values(result, len(report["errors"]))
        return report | _results.extras(result, "residual", "fold", "surprise")

    def scan(self, **options: object) -> Report:
        return self._context.call("kr_scan", self._data, self._settings(options))

    def curve(
        self, test: "Study | None" = None, pool: "Study | None" = None, **options: object
    ) -> Report:
        others = self._data_of(test), self._data_of(pool)
        return self._context.call("kr_learning_curve", self._data, *others, self._settings(options))

    def ablate(self, test: "Study | None" = None, **options: object) -> tuple[Model, Report]:
        """The changed model, and a report that also has the array "change"."""
        model = Handle("model")
        arguments = self._data, self._data_of(test), self._settings(options), model.address
        result, report = self._context.create("predictions", "kr_ablate", *arguments)
        report |= _results.extras(result, "change")
        return Model(self._context, model, report), report

    def select(self, **options: object) -> Report:
        """Takes these samples for the pool, with no model."""
        return self._context.call("kr_select", None, self._data, self._settings(options), None)

    def neighbors(self, queries: Samples, k: int | None = None, **options: object) -> Report:
        """Among these samples; also has the arrays "neighbor" and "distance"."""
        unit = self._options.get("length_unit") if _data.are_files(queries) else None
        asked = _data.load(self._context, queries, {"length_unit": unit, "skip_forces": True})
        settings = self._settings(options | {"neighbors": k})
        call = "kr_neighbors", None, self._data, asked, settings
        return _results.neighbors(*self._context.create("predictions", *call))

    def check_matrix(self, **options: object) -> Report:
        return self._context.call("kr_check_matrix", self._data, self._settings(options))
