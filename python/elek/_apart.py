"""Loads the core so that it uses its own C++ library, even if a package has made another one global."""

import ctypes
import importlib
import os
import sys

flags = sys.getdlopenflags()
# Deep binding would go past a preloaded allocator.
if hasattr(ctypes.CDLL(None), "__cxa_throw") and not os.environ.get("LD_PRELOAD"):
    sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
try:
    importlib.import_module("elek._core")
finally:
    sys.setdlopenflags(flags)
