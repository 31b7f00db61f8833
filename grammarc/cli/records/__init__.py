"""The one reader of data files, and the result files that `grammarc run` writes."""

from grammarc.cli.records.reader import read_records, read_results
from grammarc.cli.records.record import Record

__all__ = ["Record", "read_records", "read_results"]
