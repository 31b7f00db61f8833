"""A run's results as one self-contained HTML page."""

from grammarc.report.page import page

__all__ = ["page"]
