"""Telling LLVM that a store to one field of a record changes no other field, nor a plain array.

Numba says nothing of the kind, so after every store a kernel would read all that it needs again.
Only the pipeline's kernels are marked, so those beside it may take one record for another.
"""

from typing import Any

from llvmlite import ir


def _place(pointer: Any) -> str | None:
    """The name that a pointer shares with all others that may reach the same bytes, if known."""
    if isinstance(pointer, ir.CastInstr) and isinstance(field := pointer.operands[0], ir.GEPInstr):
        record = field.pointer.type.pointee
        if isinstance(record, ir.ArrayType) and isinstance(pointer.type.pointee, ir.IntType):
            return f"byte {field.indices[1].constant} of {record.count}"
    if isinstance(pointer, ir.GEPInstr) and len(pointer.indices) == 1:
        return str(kind) if isinstance(kind := pointer.type.pointee, ir.IntType) else None
    return None


def mark_fields(module: Any) -> None:
    """Give loads and stores the tags of type-based alias analysis."""
    root, zero = module.add_metadata(["kernels"]), ir.IntType(64)(0)
    for block in (each for function in module.functions for each in function.blocks):
        for access in block.instructions:
            if isinstance(access, ir.LoadInstr | ir.StoreInstr) and (
                place := _place(access.operands[-1])
            ):
                kind = module.add_metadata([place, root, zero])
                access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
