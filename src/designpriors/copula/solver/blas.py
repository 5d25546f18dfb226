"""SciPy's BLAS and LAPACK routines, callable from compiled code in place and without allocation.

Each routine takes the Fortran arguments in the Fortran order. Scalars are passed by value. An array is passed as the
address of its first element, so a C-ordered matrix appears transposed, and a slice selects a submatrix.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# The character arguments UPLO, SIDE, TRANS and DIAG.
LOWER = ord("L")
RIGHT = ord("R")
NO_TRANSPOSE = ord("N")
TRANSPOSE = ord("T")
NON_UNIT_DIAGONAL = ord("N")


def _bind_routine(library: str, name: str) -> Any:
    """Return a numba intrinsic that calls the routine `name` of `library`, which is "blas" or "lapack"."""
    # numba can cache a function that calls a symbol, but not one that calls an address.
    symbol = f"designpriors_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    float_type = types.float32 if name.startswith("s") else types.float64

    def generate_call(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for value_type, value in zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(value_type, types.Array):
                pointer = context.make_array(value_type)(context, builder, value).data
            else:
                fortran_type = types.int32 if isinstance(value_type, types.Integer) else float_type
                pointer = cgutils.alloca_once_value(builder, context.cast(builder, value, value_type, fortran_type))
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, function_type, symbol), pointers)

    @intrinsic
    def call_routine(typing_context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), generate_call

    return call_routine


dgemv = _bind_routine("blas", "dgemv")  # General matrix-vector product.
sgemv = _bind_routine("blas", "sgemv")  # The same in single precision.
dsymv = _bind_routine("blas", "dsymv")  # Symmetric matrix-vector product.
dsyrk = _bind_routine("blas", "dsyrk")  # Symmetric rank-k update.
dtrsv = _bind_routine("blas", "dtrsv")  # Triangular solve for a vector.
dtrsm = _bind_routine("blas", "dtrsm")  # Triangular solve for a matrix.
dpotrf = _bind_routine("lapack", "dpotrf")  # Cholesky factorisation.
