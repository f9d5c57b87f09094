"""promptfoo's assertions, each with replies that pass and fail there."""

# The type, the value, replies that pass, and replies that fail.
MEANINGS = [
    ("contains", "30 Days", ["in 130 Days", '{"30 Days": 1}'], ["30 days", "30\nDays"]),
    ("icontains", "a.b", ["xA.By"], ["axb"]),
    ("not-contains", "sorry", ["Sorry"], ['{"sorry": 1}', "<think>sorry</think>ok"]),
    ("contains-all", "a, b", ["b a"], ["a"]),
    ("not-contains-all", ["a", "b"], ["a"], ["b\na"]),
    ("icontains-any", ["A", "b"], ["a"], ["c"]),
    ("not-icontains-any", "x,y", ["z"], ["Y"]),
    ("not-contains-any", '"good, night","bye"', ["good", "night"], ["good, night", "bye"]),
    ("contains-all", r'"a \"b\"", "c""d" , e"f,', ['a "b" c"d e"f'], ['a "b" c"d']),
    ("equals", "yes", ["yes"], ["yes\n", " yes", "Yes"]),
    ("not-equals", 5, ["55"], ["5"]),
    ("equals", {"a": [1]}, ['{ "a": [1] }'], ['{"a": [1], "b": 2}', 'So {"a": [1]}']),
    ("starts-with", "Dear", ["Dear you"], [" Dear", "a\nDear"]),
    ("regex", r"^(?<n>\d)\k<n>$", ["11"], ["12", "11\n", "\u0661\u0661"]),
    ("is-json", {"required": ["a"]}, ['{"a": 1}'], ['{"b": 1}', 'So {"a": 1}']),
    ("contains-json", None, ['So {"a": 1}'], ["5", "none"]),
    ("contains", "{{name}}!", ["Bo!"], ["name!"]),
]
