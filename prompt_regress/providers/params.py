"""Some apis keep a model's settings in a table of their own. A user may write them flat, as for any other."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from prompt_regress.providers.shapes import Body, mapping


class Layout(NamedTuple):
    top_level: Collection[str]  # the keys of a request itself
    places: Mapping[str, tuple[str, str]]  # a param's table, and its name there
    other_table: str  # for any other param

    def with_params(self, body: Body, params: Body) -> Body:
        """Return a copy. A table that the params hold whole adds to the one that is there."""
        body = dict(body)
        tables = {self.other_table, *(table for table, _ in self.places.values())}
        for key, value in params.items():
            if key in tables and isinstance(value, dict):
                body[key] = mapping(body.get(key)) | value
            elif key in tables or key in self.top_level:
                body[key] = value
            else:
                table, name = self.places.get(key, (self.other_table, key))
                is_one_stop = key == "stop" and isinstance(value, str)
                body[table] = {**mapping(body.get(table)), name: [value] if is_one_stop else value}
        return body
