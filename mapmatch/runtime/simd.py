"""LLVM intrinsics for two operations that Numba does not emit: vector min-plus and prefetch."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

LANE_COUNT = 8
# The stubs of `intrinsic` wrongly count the typing context as an argument.
untyped_intrinsic: Any = intrinsic
_INT32 = ir.IntType(32)


def _get_data_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, element_type: ir.Type
) -> Any:
    return builder.bitcast(
        context.make_array(array_type)(context, builder, array).data, element_type.as_pointer()
    )


@untyped_intrinsic
def relax_lanes(_: Any, table: Any, minima: Any, row: Any, addend: Any) -> Any:
    """Set `minima[:] = minimum(minima, table[row] + addend)` for `LANE_COUNT` uint32 values."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(_INT32, LANE_COUNT)
        rows = _get_data_pointer(context, builder, table, args[0], vector)
        target = _get_data_pointer(context, builder, minima, args[1], vector)
        addends = builder.insert_element(vector(None), args[3], _INT32(0))
        addends = builder.shuffle_vector(addends, addends, vector(None))
        new = builder.add(builder.load(builder.gep(rows, [args[2]]), align=4), addends)
        old = builder.load(target, align=4)
        builder.store(builder.select(builder.icmp_unsigned("<", new, old), new, old), target, 4)

    return types.void(table, minima, types.uint64, types.uint32), generate_code


@untyped_intrinsic
def prefetch_address(_: Any, array: Any, byte_offset: Any) -> Any:
    """Prefetch the cache line at `byte_offset` in `array`. An out-of-bounds offset is safe."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(
            _get_data_pointer(context, builder, array, args[0], ir.IntType(8)), [args[1]]
        )
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.int64), generate_code
