"""Python loads this as it starts. It adds exarch's reporter, and then loads the sitecustomize that it hides."""

import os
import sys

# Any Python may run this file, so it keeps to what all of them can read.
if sys.version_info >= (3, 6) and os.environ.get("EXARCH_TEST_REPORTS"):
    import exarch_reporter

    exarch_reporter.install()

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    sys.modules["sitecustomize"] = _this
    if "sitecustomize" not in str(error):
        raise
