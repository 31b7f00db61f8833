"""An earlier name of `grammarc.cli.records`, kept for the programs that import it."""

from grammarc.cli.records import Record, read_records, read_results

__all__ = ["Record", "read_records", "read_results"]
