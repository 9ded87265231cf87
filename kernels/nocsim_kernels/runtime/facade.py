"""Facades: plain classes with properties and methods, which kernels and hooks can use.

An instance holds one view of the state, as `site`, and costs nothing once it is inlined.
"""

from functools import wraps
from typing import Any, TypeVar

from numba import types
from numba.core.imputils import lower_setattr
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr,
    make_attribute_wrapper,
    models,
    overload_attribute,
    overload_method,
    register_model,
)

from nocsim_kernels.runtime.jit import INLINED
from nocsim_kernels.runtime.view import ViewType, struct_of

Class = TypeVar("Class", bound=type)


class array_property(property):
    """A property that gives an array. Its getter returns it in a tuple, as a kernel has to."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else super().__get__(instance, owner)[0]


class FacadeType(types.Type):  # type: ignore[misc]
    of: type

    def __init__(self, site: ViewType) -> None:
        self.site = site
        super().__init__(f"{self.of.__name__}({site})")


def facade(cls: Class) -> Class:
    """Register a class and what it inherits with Numba. Its `__init__` takes just the site."""
    kind = type(cls.__name__, (FacadeType,), {"of": cls})

    @register_model(kind)
    class Model(models.StructModel):  # type: ignore[misc]
        def __init__(self, manager: Any, own: FacadeType) -> None:
            super().__init__(manager, own, [("site", own.site)])

    class Constructor(AbstractTemplate):  # type: ignore[misc]
        key, metadata = cls, {"target": "generic"}

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return kind(*arguments)(*arguments)

    @lower_builtin(cls, ViewType)  # type: ignore[untyped-decorator]
    def construct(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return struct_of(builder, context.get_value_type(signature.return_type), *arguments)

    infer_global(cls, types.Function(Constructor))
    make_attribute_wrapper(kind, "site", "site")
    for name in dir(cls):
        if not name.startswith("__"):
            _add_member(kind, name, getattr(cls, name))
    return cls


def _add_member(kind: type, name: str, member: Any) -> None:
    is_property, is_array = isinstance(member, property), isinstance(member, array_property)
    register, body = (overload_attribute, member.fget) if is_property else (overload_method, member)
    register(kind, f"_{name}" if is_array else name, jit_options=INLINED, strict=False)(
        wraps(body)(lambda *_, **__: body)
    )
    if is_array:

        @infer_getattr
        class Unpacked(AttributeTemplate):  # type: ignore[misc]
            key = kind

            def generic_resolve(self, own: FacadeType, attribute: str) -> Any:
                return (
                    self.context.resolve_getattr(own, f"_{name}")[0] if attribute == name else None
                )

        @lower_getattr(kind, name)  # type: ignore[untyped-decorator]
        def unpack(context: Any, builder: Any, own: FacadeType, value: Any) -> Any:
            packed = context.get_getattr(own, f"_{name}")(context, builder, own, value, f"_{name}")
            return builder.extract_value(packed, 0)

    if is_property and member.fset:

        @lower_setattr(kind, name)  # type: ignore[untyped-decorator]
        def assign(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            context.compile_internal(builder, member.fset, types.none(*signature.args), arguments)
