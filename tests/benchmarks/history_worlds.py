"""The scripted models of the history benchmark, and the edits that a team makes on them."""

import hashlib
from collections import Counter
from functools import cache
from typing import NamedTuple

from tests.support.shared_data import rows

CATEGORIES = {"ten": 10, "six": 6, "a": 6, "b": 6, "c": 8, "d": 4}  # of 40 cases; larger sets are multiples
CRITICAL = ("ten", "six")
THRESHOLD = 0.1
WORLDS = {
    "flaky": "A fifth flaky",
    "beta": "Beta(8,2)",
    "cold": "Temperature 0",
    "tau": "tau-bench",
    "judge": "A judge errs 10%",
    "steady": "Steady",
}
JUDGE_ERRS = {"beta": 0.05, "judge": 0.1}


_TAU_PRIOR = 0.6, 0.85  # a beta distribution that fits the tasks' passes


@cache
def _tau_bench():
    return rows("tau-bench-trials.jsonl")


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
        self.drift = 1  # the share of its chance that every case keeps, on every prompt
        self.retired = set()  # models
        self.outages = 0  # the share of calls that fail once
        self.check = "expected_intent"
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
        chance = self._as_judged(chance * self.drift)
        if chance in (0, 1):
            return bool(chance)
        key = f"{self.salt} {prompt} {model} {query} {variant}"
        if self.name != "cold":
            self.asked[key] += 1
            key += f" {self.asked[key]}"
        return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest()) < chance * 2**48

    def _as_judged(self, chance):
        errs = JUDGE_ERRS.get(self.name, 0)
        return chance * (1 - errs) + (1 - chance) * errs

    def true_drop(self, snapshot, ids, harm):
        """As a share of these cases, and as the judge would see it."""
        chances = [(snapshot.cases[id].chance, harm.get(id, 1)) for id in ids]
        return sum(self._as_judged(chance) - self._as_judged(chance * kept) for chance, kept in chances) / len(ids)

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
        seen = 1 - 2 * JUDGE_ERRS.get(self.name, 0)  # A judge that errs sees only this share of a drop.
        chances = {id: case.chance * seen for id, case in snapshot.cases.items() if category in (case.category, None)}
        allowed = THRESHOLD * len(chances)
        if shape == "thin":
            size = min(size, sum(chances.values()) / allowed)
            return dict.fromkeys(chances, 1 - size * allowed / sum(chances.values())), size
        if shape == "odds":
            return self._with_lower_odds(chances, size * allowed, allowed)
        harm, drop = {}, 0
        for id in self.rng.sample(list(chances), len(chances)):
            if (missing := size * allowed - drop) > 1e-9:
                least = self.rng.uniform(0, 0.9) if shape == "uneven" else 1 / 2
                harm[id] = 0 if shape == "outright" else max(least, 1 - missing / (chances[id] or 1e-9))
                drop += chances[id] * (1 - harm[id])
        return harm, round(drop / allowed, 6)

    def _with_lower_odds(self, chances, wanted, allowed):
        """All cases' odds fall by one factor, so the unsure cases lose most. The gate was not tuned on this shape."""
        factor = 1
        while True:
            factor *= 0.98
            harm = {id: factor / (1 - 0.98 * p + 0.98 * p * factor) for id, p in chances.items()}
            drop = sum(p * (1 - harm[id]) for id, p in chances.items())
            if drop >= wanted or factor < 1e-4:
                return harm, round(drop / allowed, 6)

    def _chance(self, is_unsteady):
        if self.name == "beta":
            return self.rng.betavariate(8, 2)
        if self.name == "tau":
            task = self.rng.choice(_tau_bench())
            return self.rng.betavariate(_TAU_PRIOR[0] + task["passes"], _TAU_PRIOR[1] + task["trials"] - task["passes"])
        if not is_unsteady or self.name in ("judge", "steady"):
            return 1
        return self.rng.uniform(0.3, 0.9) if self.name == "flaky" else 1 / 2  # so a rewording flips a tenth of all

    def _entry(self, id, category, chance):
        query = self._name("query")
        self.queries[query] = id, chance
        return Entry(category, query, chance)

    def _name(self, kind):
        self.serial += 1
        return f"{kind}-{self.serial}"
