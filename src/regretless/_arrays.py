"""Names for the array types used throughout."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

# A state's field that `choose`, `issue`, `update` and `full` only index one element at a time.
# Plain Python reaches it through a memoryview, which is several times faster than an array.
FloatCells: TypeAlias = Annotated[Floats, "cells"]
IntCells: TypeAlias = Annotated[Ints, "cells"]
