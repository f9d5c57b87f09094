"""Read a project's recordings."""

import json


def recorded(project):
    rows = [json.loads(line) for file in project.stored_files("recordings") for line in file.read_text().splitlines()]
    return [row for row in rows if "key" in row]
