"""The config's rules. Each field is a key of the config, and gate/rules.py says what it does."""

from collections.abc import Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

Mean = Literal["length", "tokens_in", "tokens_out", "cost", "latency", "steps"]  # for a case
Share = Literal["json", "code_fence", "markdown", "refusal", "tool_call", "other_script"]  # of the replies
Trait = Mean | Share
MEANS: tuple[Trait, ...] = get_args(Mean)
SHARES: tuple[Trait, ...] = get_args(Share)
TRAITS = MEANS + SHARES


class Rules(NamedTuple):
    critical: frozenset[str] | None = None  # None: every category
    threshold: Fraction = Fraction(1, 10)
    thresholds: Mapping[str, Fraction] = MappingProxyType({})
    known_failures: Mapping[str, str] = MappingProxyType({})
    min_score: Fraction | None = None
    strict: bool = False
    pass_rate: Fraction = Fraction(4, 5)  # the share of its samples that a case must pass
    confirm: bool = True
    max_broken: int | None = None  # confirmed losses that a critical category may have, whatever it gained
    max_change: Mapping[Trait, Fraction] = MappingProxyType({})  # relative for a mean, and a share for a share
    reword: bool = False  # take fresh samples with neutral variants of the prompts
    loose_labels: bool = False  # accept a label in other case, with emphasis or with a full stop
    ignore_unsent: tuple[str, ...] = ()  # globs and pointers of prompts that may be edited with no case to send them

    def is_critical(self, category: str) -> bool:
        return self.critical is None or category in self.critical

    def threshold_of(self, category: str) -> Fraction:
        return self.thresholds.get(category, self.threshold)
