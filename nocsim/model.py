"""The base of every scenario object: frozen, strict about keys, and plain about mistakes."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from nocsim.errors import InputError


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


Integer = Annotated[int, BeforeValidator(_not_a_flag)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]
Index = Annotated[Integer, Field(ge=0, lt=2**31)]


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Point from a misspelt name to the nearest real one, or else to all of them."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(str(word).lower(), names, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"


def mistake(key: str, complaint: str) -> PydanticCustomError:
    """An error about one key of the table that is being validated."""
    return PydanticCustomError("key", "{complaint}", {"key": key, "complaint": complaint})


def _one_line(error: ErrorDetails) -> str:
    path = [*error["loc"], *([error["ctx"]["key"]] if error["type"] == "key" else [])]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    if error["type"] == "key":
        return f"{key} {error['msg']}"
    if error["type"] == "missing":
        return f"{key} is missing; add it"
    complaint = error["msg"].removeprefix("Value error, ").replace(" after validation", "")
    for subject in ("Input", "Tuple", "String"):
        complaint = complaint.replace(f"{subject} should", "it should")
    complaint = complaint.replace("a valid tuple", "a list, as in [1, 2]")
    if error["type"] == "value_error" and isinstance(error["input"], Mapping | BaseModel):
        return f"{key}: {complaint}" if key else complaint
    value = repr(error["input"])
    return f"{key} = {value if len(value) <= 60 else value[:57] + '...'}, but {complaint}"


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as _PlainErrors
else:

    class _PlainErrors(type(BaseModel)):
        """Makes `Router(vcs=0)` raise the one line that a file would get."""

        def __call__(cls, *unnamed, **fields):
            if unnamed:
                keys = [key for key, field in cls.model_fields.items() if field.is_required()]
                example = next(iter(keys or cls.model_fields))
                raise InputError(f"name each argument, as in {cls.__name__}({example}=...)")
            return cls.from_dict(fields)


class Model(BaseModel, metaclass=_PlainErrors):
    """A part of a scenario. Its fields are the Python arguments and the TOML keys alike."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Build from nested dictionaries, as a TOML file gives them."""
        try:
            return cls.model_validate(fields)
        except ValidationError as errors:
            raise InputError(_one_line(errors.errors()[0])) from None

    def to_dict(self, defaults: bool = True) -> dict[str, Any]:
        """The settings in the form that `from_dict` takes: all, or only those that were given."""
        return self.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed, checked like a new one."""
        return self.from_dict({key: getattr(self, key) for key in self.model_fields_set} | changes)

    def changed(self, keys: Iterable[str]) -> list[str]:
        """Those of these keys that are not at their defaults."""
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type[Self]:
        return cls

    @classmethod
    def _expand(cls, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        """Spell out any shorthand."""
        return fields

    @model_validator(mode="wrap")
    @classmethod
    def _check_keys(cls, value: Any, build: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(value, Mapping):
            if not isinstance(value, cls):
                first = next(iter(cls.model_fields))
                raise ValueError(f"it should be a table, with keys such as {first}")
            return value
        if (chosen := cls._class_for(value)) is not cls:
            return chosen.model_validate(value)
        value = cls._expand(value)
        for key in value:
            if key not in cls.model_fields:
                raise mistake(key, f"is not a known key; {suggestion(key, cls.model_fields)}")
        return build(value)


class Component(Model):
    """A member of a family, such as the topologies, that a file picks by its `kind`.

    A direct subclass starts a family. A class below it joins by giving `kind` a default.
    """

    kinds: ClassVar[dict[str, type[Any]]]

    kind: str

    def model_post_init(self, context: Any) -> None:
        self.model_fields_set.add("kind")

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if Component in cls.__bases__:
            cls.kinds = {}
        elif isinstance(kind := cls.model_fields["kind"].default, str):
            cls.kinds.setdefault(kind, cls)

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type[Self]:
        if not cls.model_fields["kind"].is_required():
            return cls
        if "kind" not in fields:
            raise mistake("kind", f"is missing; choose from {', '.join(sorted(cls.kinds))}")
        kind = fields["kind"]
        if not isinstance(kind, str) or kind not in cls.kinds:
            raise mistake("kind", f"= {kind!r} is not known; {suggestion(kind, cls.kinds)}")
        return cls.kinds[kind]
