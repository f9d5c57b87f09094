"""Compare a JSON report with the one that an earlier release gave."""


def differences(stored, now, path="report"):
    """Keys may have been added, at any depth. Later rules may replay more of what is recorded."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            if key not in now:
                yield f"{path}.{key} is gone"
            elif key == "replayed" and now[key] > value:
                continue
            elif not f"{path}.{key}".endswith(".usage.seconds"):
                yield from differences(value, now[key], f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        for n, pair in enumerate(zip(stored, now, strict=True)):
            yield from differences(*pair, f"{path}[{n}]")
    elif type(stored) is not type(now) or stored != now:
        yield f"{path} was {stored!r}, and is {now!r}"
