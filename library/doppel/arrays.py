"""Names for the arrays that the library takes and gives."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""8-bit pixels: RGB ``(height, width, 3)`` unless it is said to be grey."""

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[Any]
Labels: TypeAlias = NDArray[Any]
