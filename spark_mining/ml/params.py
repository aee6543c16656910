"""Params that are declared once, and get their default, accessors and documentation from that."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import Field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from pyspark.ml.param import Param, Params, TypeConverters

from spark_mining.data import checks
from spark_mining.data.errors import MiningError

whole, real = TypeConverters.toInt, TypeConverters.toFloat
text, flag = TypeConverters.toString, TypeConverters.toBoolean


def several(value: Any) -> list[Any]:
    return list(checks.several(value))


def camel_case(keyword: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), keyword)


class OptionParam(Param):
    """A Param that is named after its attribute.

    It stands for the miners' keyword of the same name in snake case, or for `keyword`. One that is
    `applying` is read by `transform`, so a fitted model can change it.
    """

    def __init__(
        self,
        convert: Callable[[Any], Any],
        default: Any,
        doc: str,
        keyword: str | None = None,
        applying: bool = False,
    ) -> None:
        super().__init__(Params._dummy(), "", doc, partial(_unless_none, convert))
        self.default, self.keyword, self.applying = default, keyword, applying

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        if self.keyword is None and not self.applying:
            self.keyword = re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", name)


def param_for(option: Field[Any]) -> OptionParam:
    metavar = option.metadata["metavar"]
    converters = {"N": whole, "X": real, "SECONDS": real, "": flag}
    convert = several if metavar.endswith("...") else converters.get(metavar.partition("|")[0], text)
    choices = f" One of {metavar.strip('{}').replace(',', ', ')}." if metavar.startswith("{") else ""
    default = None if option.default == () else option.default
    param = OptionParam(convert, default, option.metadata["help"] + choices, option.name)
    param.name = camel_case(option.name)
    return param


def _unless_none(convert: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else convert(value)


class HasOptions(Params):
    """Gives each `OptionParam` its default and its getter, and on an estimator its setter too."""

    _fitted: ClassVar[bool] = False

    def __init_subclass__(cls, public: bool = False, declared: Iterable[Field[Any]] = ()) -> None:
        """Each of the `declared` options becomes a Param of the same name in camel case."""
        super().__init_subclass__()
        for field in declared:
            setattr(cls, camel_case(field.name), param_for(field))
        if not public:
            return
        options = [each for name in dir(cls) if isinstance(each := getattr(cls, name, None), OptionParam)]
        for option in options:
            _add_accessors(cls, option, settable=option.applying or not cls._fitted)
        lines = (f"    {option.name} (default {option.default!r}): {option.doc}" for option in options)
        cls.__doc__ = "\n".join([(cls.__doc__ or "").rstrip(), "", "    Params:", "", *lines])

    if TYPE_CHECKING:

        def __getattr__(self, accessor: str) -> Any: ...

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(**{option.name: option.default for option in self._options()})

    def _options(self) -> list[OptionParam]:
        return [param for param in self.params if isinstance(param, OptionParam)]

    def _keywords(self) -> dict[str, Any]:
        """The Params as the miners' keywords. None is left out, unless it replaces a default."""
        values = ((option, self.getOrDefault(option)) for option in self._options() if option.keyword)
        return {
            str(option.keyword): value
            for option, value in values
            if value is not None or option.default is not None
        }

    @contextmanager
    def _errors_naming_params(self) -> Iterator[None]:
        names = {option.keyword: option.name for option in self._options()}
        try:
            yield
        except MiningError as error:
            message = re.sub(
                r"`(\w+)`", lambda match: f"`{names.get(match[1], camel_case(match[1]))}`", str(error)
            )
            error.args = (message,)
            raise


def _add_accessors(cls: type, option: OptionParam, settable: bool) -> None:
    name = option.name
    accessors: dict[str, Callable[..., Any]] = {"get": lambda self: self.getOrDefault(name)}
    if settable:
        accessors["set"] = lambda self, value: self._set(**{name: value})
    for verb, method in accessors.items():
        method.__name__ = f"{verb}{name[0].upper()}{name[1:]}"
        method.__qualname__, method.__doc__ = f"{cls.__name__}.{method.__name__}", option.doc
        setattr(cls, method.__name__, method)
