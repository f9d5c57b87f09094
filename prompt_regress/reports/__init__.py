"""Show what the gate decided. A new format is a renderer, a line in `FORMATS` and a case in `reports/work.py`."""

from prompt_regress.reports.report import FORMATS, Format, Report

__all__ = ["FORMATS", "Format", "Report"]
