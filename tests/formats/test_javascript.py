import pytest

from prompt_regress.errors import UserError
from prompt_regress.formats.javascript.constants import Constants
from prompt_regress.formats.javascript.literals import literals
from prompt_regress.formats.javascript.tokens import Tokens


def found(source):
    return list(literals(Tokens(source, jsx=True)))


def value(source, name="P"):
    return Constants(Tokens(source, jsx=True), "<{}>".format).value(name)


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ("#!/bin/it's\n// it's\n/* \" ` */ 'a'", ["a"]),
        ("x = /['\"`/]\\//g; y = a / 2 + 'a' / b; if (x) /'/.test('b')", ["a", "b"]),
        ("a! / 'a' / 2; i++ / 'b' / 2; x.return / 'c' / 2", ["a", "b", "c"]),
        ("`a${`b${'}'}`}c${{d: 1}.d}`", ["a|c|", "b|", "}"]),
        (r"'\'\x41\u0042\u{43}\ud83d\ude00\q' + `\`\${a}$`", ["'ABC😀q", "`${a}$"]),
        ("x = <a b='c\\' d={'e'}>it's // {f(<></>, 'g')}<br/></a>; 'h'", ["c\\", "e", "it's // ", "g", "h"]),
        ("f = <T,>(a) => 'a'; type F = <T>(a: T) => 'b'; x = <A<B> c='c' />; a < b ? 'd' : 0", ["a", "b", "c", "d"]),
    ],
)
def test_every_literal_is_found_and_nothing_else(source, texts):
    assert ["|".join(part.text for part in one.parts) for one in found(source)] == texts


def test_a_literal_has_its_place_its_names_and_its_call():
    source = """const A: Record<string, string> = { k: 'a', j: f.g('b') }
        console.log('c')
        class C { m(): void { run(() => { let s = dedent`d\n${x}`; s += 'e' }) } }"""
    assert [(".".join(one.names), one.call) for one in found(source)] == [
        ("A.k", ""),
        ("A.j", "f.g"),
        ("", "console.log"),
        ("C.m.s", "dedent"),
        ("C.m.s", ""),
    ]
    template = found(source)[3]
    assert (source[template.start : template.end], template.first_line) == ("`d\n${x}`", 3)


@pytest.mark.parametrize("source", ["'a", "`a${b}", "/* a", "x = /a", "(]", "x = <a b>", "[" * 300])
def test_broken_code_is_an_error_with_its_line(source):
    with pytest.raises(UserError, match="line 2"):
        found(f"a;\n{source}")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("export const P: Readonly<string> = `a ${b} ${c.d}` as const\nfoo()", "a <b> <c.d>"),
        ("const N = 3, T = ' t '.trim();\nconst P = 'a' + N + T\n  + name", "a3t<name>"),
        ("const L = ['b', ''];\nconst P = ['a', ...L].filter(Boolean).join('\\n')", "a\nb"),
        ("const P = dedent`\n    a\\nz\n      ${b}\n  `", "a\nz\n  <b>"),
        ("const P = dedent`a\n  b` + stripIndent`c\n  d`", "a\nbc\n  d"),
        ("const P = String.raw`a\\n`", "a\\n"),
        ("const O = Object.freeze({ f: g(), 'a-b': 'x' }); const P = O['a-b']", "x"),
        ("const q = 'no'; function P({ q }: A): string { const now = new Date(); return `${q} ${now}` }", "<q> <now>"),
        ("const r = () => 'r'; export const P = async (a: string): Promise<string> => `${r()}${a}`", "r<a>"),
        ("module.exports = { P: 'a' }", "a"),
        ("exports.P = 'a'; exports.P = 'b'", "b"),
        ("const P = [{ role: 'user', content: `${query}` }] satisfies M[]", [{"role": "user", "content": "<query>"}]),
    ],
)
def test_a_constant_is_read_as_people_write_it(source, expected):
    assert value(source) == expected


@pytest.mark.parametrize(
    "source",
    ["const P = { x: f(), a: 'b' }", "const P = new Agent({ x: f(), a: 'b' })", "class P { static a: string = 'b' }"],
)
def test_a_key_is_read_whatever_stands_beside_it(source):
    assert value(source, "P.a") == "b"


@pytest.mark.parametrize(
    "source",
    [
        "const P = `a\n${b ? 'c' : 'd'}`",
        "const P = 'a'\n  .toUpperCase()",
        "const P = 'a'\n  || b",
        "const P = `a\n${query.trim()}`",
        "const P =\n  html`a`",
        "let P = 'a'\nP += 'b'",
        "const L = ['a']\nL.push('b')\nconst P = L.join()",
        "const O = { a: 'a' }\nO.a = 'b'\nconst P = O.a",
        "const O = { a: 'a',\n...b }\nconst P = O.a",
        "const P = `${R}`\nconst R = vip ? 'Be very kind.' : ''",
        "function P(a) {\n  if (a) return 'a'\n  return 'b' }",
        "const P = (query) => {\n  query = query.trim(); return `a ${query}` }",
        "const O = { a: 'a',\n  set() { this.a = 'b' } }; const P = O.a",
        "\nconst P = `${P}`",
        "\nconst a0 = 'aa'" + "".join(f", a{n + 1} = a{n} + a{n}" for n in range(40)) + ", P = a40",
    ],
)
def test_what_only_running_tells_is_refused_with_its_line(source):
    with pytest.raises(UserError, match="line 2: this cannot be read") as raised:
        value(source)
    assert "`app`" in raised.value.hint
