"""The scripted models of the history benchmark, and the edits that a team makes on them."""

import hashlib
from collections import Counter
from typing import NamedTuple

CATEGORIES = {"ten": 10, "six": 6, "a": 6, "b": 6, "c": 8, "d": 4}  # of 40 cases; larger sets are multiples
CRITICAL = ("ten", "six")
THRESHOLD = 0.1
WORLDS = {"flaky": "A fifth flaky", "beta": "Beta(8,2)", "cold": "Temperature 0"}
JUDGE_ERRS = 0.05


class Entry(NamedTuple):
    category: str
    query: str
    chance: float  # of a right reply, unharmed


class Snapshot(NamedTuple):
    """A project's own files at one time."""

    prompt: str
    model: str
    cases: dict[str, Entry]


class World:
    """Answers as a model would, and counts the calls. The same seed and the same calls give the same replies."""

    def __init__(self, name, rng):
        self.name, self.rng, self.salt = name, rng, rng.random()
        self.harm = {}  # for a prompt and a model: the share of its chance that each harmed case keeps
        self.queries = {}
        self.asked = Counter()
        self.calls = 0
        self.serial = 0

    def first(self, size):
        ids = {f"{name}{n}": name for name, count in CATEGORIES.items() for n in range(count * size // 40)}
        unsteady = set(self.rng.sample(list(ids), size // 5))
        cases = {id: self._entry(id, category, self._chance(id in unsteady)) for id, category in ids.items()}
        return Snapshot(self._name("wording"), self._name("model"), cases)

    def passes(self, prompt, model, query, variant=""):
        """`variant` stands for what `reword` added, which disturbs the model as much as any rewording."""
        self.calls += 1
        id, chance = self.queries[query]
        chance *= self.harm.get((prompt, model), {}).get(id, 1)
        if self.name == "beta":
            chance = chance * (1 - JUDGE_ERRS) + (1 - chance) * JUDGE_ERRS
        if chance in (0, 1):
            return bool(chance)
        key = f"{self.salt} {prompt} {model} {query} {variant}"
        if self.name != "cold":
            self.asked[key] += 1
            key += f" {self.asked[key]}"
        return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest()) < chance * 2**48

    def edited(self, old, harm=None, new_model=False):
        """`harm` is all that the new snapshot suffers from; None keeps the old one's."""
        new = old._replace(model=self._name("model")) if new_model else old._replace(prompt=self._name("wording"))
        self.harm[new.prompt, new.model] = self.harm_of(old) if harm is None else harm
        return new

    def harm_of(self, snapshot):
        return self.harm.get((snapshot.prompt, snapshot.model), {})

    def with_new_case(self, old):
        id, category = self._name("new"), self.rng.choice(list(CATEGORIES))
        entry = self._entry(id, category, self._chance(self.rng.random() < 1 / 5))
        return old._replace(cases=old.cases | {id: entry})

    def with_reworded_cases(self, old):
        chosen = {id: old.cases[id] for id in self.rng.sample(list(old.cases), 5)}
        return old._replace(cases=old.cases | {id: self._entry(id, c.category, c.chance) for id, c in chosen.items()})

    def harmed(self, snapshot, category, shape, size):
        """A drop of `size` thresholds, as shares for `edited`, and its true size: a case that breaks does so whole."""
        chances = {id: case.chance for id, case in snapshot.cases.items() if case.category == category}
        allowed = THRESHOLD * len(chances)
        if shape == "thin":
            return dict.fromkeys(chances, 1 - size * allowed / sum(chances.values())), size
        harm, drop = {}, 0
        for id in self.rng.sample(list(chances), len(chances)):
            if (missing := size * allowed - drop) > 1e-9:
                harm[id] = 0 if shape == "outright" else max(1 / 2, 1 - missing / chances[id])
                drop += chances[id] * (1 - harm[id])
        return harm, round(drop / allowed, 6)

    def _chance(self, is_unsteady):
        if self.name == "beta":
            return self.rng.betavariate(8, 2)
        if not is_unsteady:
            return 1
        return self.rng.uniform(0.3, 0.9) if self.name == "flaky" else 1 / 2  # so a rewording flips a tenth of all

    def _entry(self, id, category, chance):
        query = self._name("query")
        self.queries[query] = id, chance
        return Entry(category, query, chance)

    def _name(self, kind):
        self.serial += 1
        return f"{kind}-{self.serial}"
