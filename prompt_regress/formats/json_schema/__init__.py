"""JSON Schema, draft 2020-12, with local references. A keyword that is not implemented is refused, never ignored."""

from prompt_regress.formats.json_schema.loading import Schema, load_schema
from prompt_regress.formats.json_schema.validation import first_problem

__all__ = ["Schema", "first_problem", "load_schema"]
