"""A SIMD vector of four float64 values for Numba, with the operators + - * /.

LDA's inner loop runs over too few topics for the compiler to vectorise it automatically.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

VECTOR_WIDTH = 4
# Untyped, because callers never pass an intrinsic's first parameter.
intrinsic: Any = extending.intrinsic
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR_WIDTH)
_LANE_INDEXES = [ir.Constant(ir.IntType(32), lane) for lane in range(VECTOR_WIDTH)]


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_NUMBA_VECTOR = _VectorType("lanes")


def _get_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, arguments[1:3])
    return builder.bitcast(first, _LLVM_VECTOR.as_pointer())


@intrinsic
def load_vector(_typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Load `matrix[row, column:column + VECTOR_WIDTH]` (C-ordered float64), unchecked."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_vector_pointer(context, builder, signature, arguments), align=8)

    return _NUMBA_VECTOR(matrix, types.intp, types.intp), generate_code


@intrinsic
def store_vector(_typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Store `value` in `matrix[row, column:column + VECTOR_WIDTH]`, without bounds checks."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[3], _get_vector_pointer(context, builder, signature, arguments), align=8
        )

    return types.none(matrix, types.intp, types.intp, _NUMBA_VECTOR), generate_code


@intrinsic
def broadcast_scalar(_typing: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_LLVM_VECTOR, ir.Undefined)
        for lane in _LANE_INDEXES:
            vector = builder.insert_element(vector, arguments[0], lane)
        return vector

    return _NUMBA_VECTOR(types.float64), generate_code


@intrinsic
def sum_lanes(_typing: Any, value: Any) -> Any:
    """Return the sum of the lanes of `value`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], lane) for lane in _LANE_INDEXES)
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_NUMBA_VECTOR), generate_code


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply_instruction(_typing: Any, left: Any, right: Any) -> Any:
        def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _NUMBA_VECTOR(_NUMBA_VECTOR, _NUMBA_VECTOR), generate_code

    def select_overload(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (
            (lambda left, right: apply_instruction(left, right))
            if left == right == _NUMBA_VECTOR
            else None
        )

    overload(python_operator)(select_overload)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
