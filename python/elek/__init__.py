"""Load files and streams into a database under a data contract, exactly once, and account for every row."""

import atexit

from elek import _apart, _core  # noqa: F401 (the first loads the second)
from elek._commands import (
    CheckResult,
    check,
    detach,
    forget,
    init,
    migrate,
    plan,
    prune,
    release,
    run,
    status,
    undo,
    verify,
)
from elek._frame import Frame, frame
from elek._results import (
    Advice,
    Batches,
    Check,
    DataError,
    Error,
    Export,
    Failure,
    Fates,
    Forecast,
    Hold,
    Model,
    Reason,
    Result,
    Step,
    Table,
    UnavailableError,
    UsageError,
)

__all__ = [
    "Advice",
    "Batches",
    "Check",
    "CheckResult",
    "DataError",
    "Error",
    "Export",
    "Failure",
    "Fates",
    "Forecast",
    "Frame",
    "Hold",
    "Model",
    "Reason",
    "Result",
    "Step",
    "Table",
    "UnavailableError",
    "UsageError",
    "check",
    "detach",
    "forget",
    "frame",
    "init",
    "migrate",
    "plan",
    "prune",
    "release",
    "run",
    "status",
    "undo",
    "verify",
]
__version__ = _core.version

atexit.register(_core.shut_down)
