"""Compare a JSON report with the one that an earlier release gave."""

# These tell which samples were looked at, and that is up to the method.
_OF_THE_SAMPLES = ("replayed", "fresh_samples")
# Other samples may add to these lists, but what was reported must stay.
_MAY_GROW = ("flaky", "fragile", "notes")
_NOT_RULED_OUT = (
    "a drop that would block did not hold up in fresh samples",
    "fresh samples neither confirmed that drop nor ruled it out",
)


# Sentences are for people, and these were put in plainer words.
_REWORDED = {
    "there is a gap in the evidence": "not everything could be checked",
    "some cases could not be checked": "some cases ended in an error",
    "are not protected yet": "are not saved as passing yet",
    "No version regressed against its reference": "No version regressed",
    "does not ship": "is not in use",
}


def _reworded(reason):
    for old, new in _REWORDED.items():
        reason = reason.replace(old, new)
    return reason, reason.replace(*_NOT_RULED_OUT)


def differences(stored, now, path="report"):
    """Keys may have been added, at any depth. A drop that was called chance may now be called undecided."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            if key not in now:
                yield f"{path}.{key} is gone"
            elif key in _MAY_GROW and isinstance(value, list) and isinstance(now[key], list):
                yield from (f"{path}.{key} has lost {one!r}" for one in value if one not in now[key])
            elif (key in _OF_THE_SAMPLES and type(now[key]) is type(value)) or (
                key == "reason" and isinstance(value, str) and now[key] in _reworded(value)
            ):
                continue
            elif not f"{path}.{key}".endswith(".usage.seconds"):
                yield from differences(value, now[key], f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        for n, pair in enumerate(zip(stored, now, strict=True)):
            yield from differences(*pair, f"{path}[{n}]")
    elif type(stored) is not type(now) or stored != now:
        yield f"{path} was {stored!r}, and is {now!r}"
