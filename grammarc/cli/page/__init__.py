"""A run's results as one self-contained HTML page."""

from grammarc.cli.page.render import page

__all__ = ["page"]
