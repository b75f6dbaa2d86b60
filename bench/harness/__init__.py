"""What a file of cases needs. See README.md in the folder above."""

from harness.bench import Bench, SkipError, case
from harness.daemon import Array, Daemon, Json
from harness.table import Quality, Row
from harness.timing import Timed, measure

__all__ = ["Array", "Bench", "Daemon", "Json", "Quality", "Row", "SkipError", "Timed", "case", "measure"]
