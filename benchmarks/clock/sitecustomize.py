"""With this folder on PYTHONPATH, any Python's clock is shifted by the seconds in the file $CLOCK_SHIFT."""

import mmap
import os
import time
from pathlib import Path

with Path(os.environ["CLOCK_SHIFT"]).open("rb") as _file:
    _shift = memoryview(mmap.mmap(_file.fileno(), 0, access=mmap.ACCESS_READ)).cast("d")
_real = time.time
time.time = lambda: _real() + _shift[0]
