"""The mistakes that can be made in a file. Macros' bodies and assertions are left alone."""

import hashlib
import re
from dataclasses import dataclass

from real.statements import functions, masked

KINDS = ("bound", "operator", "size", "argument", "dropped", "early_free")

_PATH = r"[A-Za-z_]\w*(?:(?:->|\.)\w+)*"
_SIZEOF = r"sizeof\s*(?:\([^()]*\)|\*\w+)"
_OPERAND = rf"(?:{_SIZEOF}|{_PATH}(?![\w(\[.]|->)|\d+\b)"
_TAKES_SIZE = re.compile(
    r"(?i)(alloc|mem(cpy|move|set)|grow|ensure|extend|resize|newvector|room)\w*\s*\("
    r"|(size|len|length|cap|capacity|needed)\w*\s*[+*]?=[^=]"
)
_SIZES = (
    ("no-term", rf"\s*(?<!\+)\+\s*{_OPERAND}(?=\s*[-+,;)])", ""),
    ("no-factor", rf"(?<=[\w)])\s*\*\s*(?:{_SIZEOF}|\d+\b)|{_SIZEOF}\s*\*\s*", ""),
    ("pointer-size", r"sizeof\s*\((?![^()]*\*\s*\))[^()]*\)", "sizeof(void *)"),
    ("pointer-size", r"(?<=sizeof\()\*|(?<=sizeof )\*", ""),
    ("one-short", rf"(?i)((?:mem(?:cpy|move|set)|alloc)\w*\s*\(.*?{_PATH})(?=\);)", r"\1 - 1"),
)
_BOUNDS = (
    ("inclusive", r"(?<![-<>])([<>])(?![<>=])", r"\1="),
    ("exclusive", r"(?<![<>])([<>])=", r"\1"),
    ("no-one", r"(?<=[\w)\]])\s*[-+]\s*1\b(?!\.)", ""),
    ("from-one", r"(for\s*\([\w ]+=\s*)0(?=\s*;)", r"\g<1>1"),
)
_OPPOSITES = (
    *(("==", "!="), ("!=", "=="), ("&&", "||"), ("||", "&&"), ("+", "-"), ("-", "+")),
    *(("+=", "-="), ("-=", "+="), ("+=", "="), ("|=", "="), ("++", "--"), ("--", "++")),
    *(("<<", ">>"), (">>", "<<"), ("|", "&"), ("<", ">"), (">", "<")),
)
_OPERATORS = (
    *(
        ("opposite", rf"(?<![-+<>=!&|]){re.escape(old)}(?![-+<>=&|])", new)
        for old, new in _OPPOSITES
    ),
    ("no-not", r"!(?!=)", ""),
)
_SWAP = ("swapped", rf"(?<=[(,])(\s*)({_PATH})(,\s*)({_PATH})(?=\s*[,)])", r"\1\4\3\2")
_VALUE = re.compile(r"(?<![\w.])(?<!->)[a-z_]\w*(?:(?:->|\.)\w+)*(?![\w.]|->|\s*[(\w])")
_KEYWORDS = re.compile(
    r"(break|continue|return|else|do|default|sizeof|const|void|char|short|int|long|unsigned"
    r"|float|double|\w+_t)$"
)
_EFFECT = re.compile(
    r"[*(+-]*[\w.>\[\]()+*-]+\s*([-+|&^*]|<<|>>)?=[^=]|\w[\w.>-]*\s*\(|.*(\+\+|--)"
)
_DECLARATION = re.compile(r"\w+[\s*]+\w")
_GUARD = re.compile(r"if\s*\([^;{]*\)\s*(\{[^{}]*)?\b(return|goto|break|continue)\b[^;]*;(\s*\})?$")
_FREE = re.compile(rf"(?i)[\w.>-]*(?:free|delete|dealloc|destroy)\w*\s*\(.*?({_PATH})\);$")
_ALLOCATION = re.compile(rf"(?i)({_PATH})\s*=[^=;]*?(?:alloc|new|create|dup|empty)\w*\s*\(")
_NEARBY = 4
_SLIPS = (
    ("constant", r"(?<![\w.])[1-9]\d*\b", lambda match: str(int(match[0]) + 1)),
    ("constant", r"(?<![\w.])[1-9]\d*0\b", lambda match: match[0][:-1]),
    ("type", r"\b(u?int)(16|32)_t(?= \w+ =)", lambda m: f"{m[1]}{int(m[2]) // 2}_t"),
    ("type", r"\b(int\d+_t)(?= \w+ =)", lambda match: f"u{match[1]}"),
    (
        "precedence",
        r"(?<![\w\]])(?<!if )(?<!while )\(([^()]* [^()]*)\)(?= [*/%<>&=])",
        lambda m: m[1],
    ),
)


@dataclass(frozen=True)
class Change:
    kind: str
    operator: str
    line: int
    """The line of the original that is changed, moved, or followed by a new one."""
    replaced: range
    text: tuple[str, ...]
    answers: tuple[range, ...]
    """In the changed file. Empty for a deletion, which its neighbours answer for."""

    @property
    def digest(self):
        """Tells the changes of one line apart, without quoting the library."""
        return hashlib.sha256(repr((self.replaced, self.text)).encode()).hexdigest()[:6]

    def applied_to(self, lines):
        return [*lines[: self.replaced.start - 1], *self.text, *lines[self.replaced.stop - 1 :]]


def changes(lines, free):
    """Not all of them compile. `free` is the library's way to release a block."""
    code = masked(lines)
    for body in functions(lines):
        for at, statement in enumerate(body):
            if "assert" not in statement.code.lower():
                yield from _edits(lines, code, body, at)
                yield from _deletions(body, at)
                yield from _hoisted_frees(lines, body, at)
                yield from _added_frees(lines, body, at, free)


def slips(lines):
    """Those that seldom crash a library, but spoil an application's results."""
    code = masked(lines)
    for body in functions(lines):
        for statement in body:
            number = statement.lines[0]
            if statement.code == "break;" and not statement.is_sole_body:
                yield Change("dropped", "no-break", number, statement.lines, (), ())
            for kind, pattern, new in _SLIPS:
                for match in re.finditer(pattern, code[number - 1]):
                    line = lines[number - 1]
                    text = line[: match.start()] + new(match) + line[match.end() :]
                    yield Change(kind, kind, number, _only(number), (text,), (statement.lines,))


def accepted_lines(change, lines, has_code):
    """`has_code` holds the lines of the original for which a compiler makes code."""
    if change.answers:
        return [number for span in change.answers for number in span]
    gone = change.replaced
    body = next(body for body in functions(lines) if body[-1].lines[-1] >= gone.start)
    spans = [s.lines for s in body if has_code & set(s.lines) and s.code.strip("{} ")]
    before = [span for span in spans if span[-1] < gone.start][-1:]
    after = [span for span in spans if span[0] >= gone.stop][:1]
    return [n for span in before for n in span] + [n - len(gone) for span in after for n in span]


def _edits(lines, code, body, at):
    statement = body[at]
    sizes = _SIZES if _TAKES_SIZE.search(statement.code) else ()
    rules = {"size": sizes, "bound": _BOUNDS, "operator": _OPERATORS, "argument": (_SWAP,)}
    nearby = " ; ".join(other.code for other in body[max(at - _NEARBY, 0) : at + _NEARBY])
    values = sorted({value for value in _VALUE.findall(nearby) if not _KEYWORDS.match(value)})
    for number in statement.lines:
        line, seen = lines[number - 1], {lines[number - 1]}
        found = [
            (kind, operator, match, match.expand(new))
            for kind, group in rules.items()
            for operator, pattern, new in group
            for match in re.finditer(pattern, code[number - 1])
        ]
        for kind, operator, match, new in (*found, *_confusions(code[number - 1], values)):
            text = line[: match.start()] + new + line[match.end() :]
            if text not in seen and "$" not in new:
                seen.add(text)
                yield Change(kind, operator, number, _only(number), (text,), (statement.lines,))


def _confusions(line, values):
    """One variable in place of another, or one member in place of its sibling."""

    def owner(value):
        return re.sub(r"\w+$", "", value)

    for match in _VALUE.finditer(line):
        if match[0] in values:
            is_limit = re.search(r"(?<![-<>])[<>]=?\s*$", line[: match.start()])
            kind, operator = ("bound", "other-limit") if is_limit else ("argument", "other-value")
            for other in values:
                if owner(other) == owner(match[0]):
                    yield kind, operator, match, other


def _deletions(body, at):
    statement = body[at]
    first = statement.lines[0]
    if statement.is_simple and _EFFECT.match(statement.code):
        if not _DECLARATION.match(statement.code) and statement.code.count(";") == 1:
            yield Change("dropped", "no-statement", first, statement.lines, (), ())
    elif not statement.is_sole_body:
        for end in range(at + 1, min(at + 5, len(body))):
            code = " ".join(part.code for part in body[at:end])
            is_whole = code.count("{") == code.count("}") and not body[end].code.startswith("else")
            if is_whole and _GUARD.match(code):
                gone = range(first, body[end - 1].lines.stop)
                yield Change("dropped", "no-check", first, gone, (), ())
                return


def _hoisted_frees(lines, body, at):
    """Moves a free up, to just before an earlier use of the block."""
    statement = body[at]
    freed = _FREE.match(statement.code)
    if not freed or not statement.is_simple or len(statement.lines) > 1:
        return
    number = statement.lines[0]
    for earlier in reversed(body[:at]):
        if earlier.indent < statement.indent or re.search(_assignment(freed[1]), earlier.code):
            return
        is_start = not earlier.is_sole_body and not re.match(r"else|[{}]", earlier.code)
        if is_start and earlier.indent == statement.indent and _mentions(earlier, freed[1]):
            first = earlier.lines[0]
            text = (lines[number - 1], *lines[first - 1 : number - 1])
            span = range(first, number + 1)
            yield Change("early_free", "hoisted", number, span, text, (_only(first),))


def _added_frees(lines, body, at, free):
    """Frees a new block once it has been filled or handed on, as if it had been copied."""
    statement = body[at]
    if not statement.is_simple or _FREE.match(statement.code):
        return
    blocks = {name for earlier in body[:at] for name in _ALLOCATION.findall(earlier.code)}
    margin = re.match(r"\s*", lines[statement.lines[0] - 1])[0]
    after = statement.lines.stop
    for block in sorted(blocks):
        if _mentions(statement, block):
            text, nothing = (f"{margin}{free.format(block)};",), range(after, after)
            yield Change("early_free", "added", after - 1, nothing, text, (_only(after),))


def _assignment(name):
    return rf"(?<![\w.>]){re.escape(name)}\s*=[^=]"


def _mentions(statement, name):
    return re.search(rf"(?<![\w.>]){re.escape(name)}\b", statement.code)


def _only(number):
    return range(number, number + 1)
