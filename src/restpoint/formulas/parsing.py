"""Formula text to SymPy. The text is parsed, never evaluated: only arithmetic gets through."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
import sympy
from pydantic import BeforeValidator

from restpoint.core.errors import InputError, suggest
from restpoint.formulas.codegen import on_arrays
from restpoint.formulas.functions import CALLABLE, Expression, exceeds, power, select

MAX_LENGTH = 2000  # characters
MAX_DEPTH = 40  # levels of nesting, with definitions written out
MAX_SIZE = 2000  # numbers, names and operations, with definitions written out

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{_NAME})"
    r"|(?P<sign>\*\*|[<>=!]=|[-+*/(),<>])|(?P<other>\S))"
)
_SPELLINGS = str.maketrans(
    {
        "^": "**",
        "\N{MINUS SIGN}": "-",
        "\N{EN DASH}": "-",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{MIDDLE DOT}": "*",
        "\N{LESS-THAN OR EQUAL TO}": "<=",
        "\N{GREATER-THAN OR EQUAL TO}": ">=",
        "\N{NOT EQUAL TO}": "!=",
        "\N{SUPERSCRIPT TWO}": "**2",
        "\N{SUPERSCRIPT THREE}": "**3",
    }
)
_SYNTAX = "Use numbers, names, + - * / ^ and brackets, and write products with *."
_KEYWORDS = {"if", "else", "and", "or", "not"}  # unless the game has a name that is spelt so


def _as_text(value: Any) -> Any:
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    return str(value) if is_number else value


Formula = Annotated[str, BeforeValidator(_as_text)]


class _Term(NamedTuple):
    expression: Expression
    size: int = 1
    depth: int = 1


class _Refusal(Exception):
    """What is wrong with the formula being read."""


def check_name(field: str, name: str, taken: Mapping[str, Any]) -> None:
    """Refuse a name that formulas could not use, or that already means something."""
    if not re.fullmatch(_NAME, name.translate(_SPELLINGS)):
        fix = "Use letters, digits and underscores, and start with a letter."
        raise InputError(f"{field}.{name}", f"is not a name that a formula can use. {fix}")
    if name in taken or name in CALLABLE:
        raise InputError(f"{field}.{name}", "is already in use. Choose another name.")


class Scope:
    """The names that a game's formulas may use. Definitions may come in any order."""

    def __init__(self, symbols: Mapping[str, Expression], definitions: Mapping[str, str]) -> None:
        self.symbols = dict(symbols)
        self.definitions = dict(definitions)
        self._terms = {name: _Term(symbol) for name, symbol in symbols.items()}
        self._open: list[str] = []
        self._parsed: dict[str, Expression] = {}
        for name in definitions:
            check_name("define", name, symbols)
        for name in definitions:
            self._look_up(name)

    def parse(self, field: str, text: str) -> Expression:
        if text not in self._parsed:
            self._parsed[text] = self._parse(field, text).expression
        return self._parsed[text]

    def _parse(self, field: str, text: str) -> _Term:
        try:
            tree, tokens = _syntax_tree(text, _KEYWORDS - {*self.symbols, *self.definitions})
            term = self._build(tree, tokens)
            if term.expression.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
                raise _Refusal("is not a finite real number. Look for a division by zero.")
            if not all(math.isfinite(number) for number in term.expression.atoms(sympy.Float)):
                raise _Refusal("holds a number too large to compute with. Rescale it.")
        except _Refusal as refusal:
            raise InputError(field, str(refusal), text) from None
        except RecursionError:
            raise InputError(field, "is nested too deeply. Simplify it.", text) from None
        return term

    def _look_up(self, name: str) -> _Term:
        if name in self._open:
            loop = " -> ".join([*self._open[self._open.index(name) :], name])
            raise _Refusal(f"is circular ({loop}). Define one of these without the others.")
        if name in self.definitions and name not in self._terms:
            self._open.append(name)
            self._terms[name] = self._parse(f"define.{name}", self.definitions[name])
            self._open.pop()
        if name in self._terms:
            return self._terms[name]
        if name == "pi":
            return _Term(sympy.Float(math.pi))
        raise _Refusal(f'unknown name "{name}". {suggest(name, self.symbols | self.definitions)}')

    def _build(self, node: ast.expr, tokens: Mapping[str, str]) -> _Term:
        match node:
            case ast.Name(id=key) if key.startswith("number"):
                return _combine(sympy.Float, [_Term(float(tokens[key]))])
            case ast.Name(id=key):
                return self._look_up(tokens[key])
            case ast.UnaryOp(op=ast.UAdd()):
                return self._build(node.operand, tokens)
            case ast.UnaryOp(op=ast.USub()):
                return _combine(operator.neg, [self._build(node.operand, tokens)])
            case ast.BinOp(op=sign) if type(sign) in _OPERATORS:
                left, right = self._build(node.left, tokens), self._build(node.right, tokens)
                # A long sum or product is a deep tree in Python but a flat one in SymPy.
                flat = isinstance(node.left, ast.BinOp) and not isinstance(sign, ast.Pow)
                left = left._replace(depth=left.depth - flat)
                return _combine(_OPERATORS[type(sign)], [left, right])
            case ast.Call(func=ast.Name(id=key), keywords=[]):
                function = _function(tokens[key], len(node.args))
                return _combine(function, [self._build(part, tokens) for part in node.args])
            case ast.Compare(ops=signs):
                sides = [self._build(part, tokens) for part in (node.left, *node.comparators)]
                pairs = zip(signs, pairwise(sides), strict=True)
                tests = [_combine(_COMPARISONS[type(sign)], [*pair]) for sign, pair in pairs]
                return reduce(lambda *both: _combine(operator.mul, [*both]), tests)
            case ast.BoolOp(op=word):
                tests = [self._build(part, tokens) for part in node.values]
                return reduce(lambda *both: _combine(_CONNECTIVES[type(word)], [*both]), tests)
            case ast.UnaryOp(op=ast.Not()):
                return _combine(
                    lambda test: select(test, 0, 1), [self._build(node.operand, tokens)]
                )
            case ast.IfExp():
                parts = node.test, node.body, node.orelse
                return _combine(select, [self._build(part, tokens) for part in parts])
            case ast.Tuple():
                raise _Refusal("has a stray comma. Write decimals with a point, as in 0.5.")
        raise _Refusal(f"is not a formula. {_SYNTAX}")


def _syntax_tree(text: str, keywords: set[str]) -> tuple[ast.expr, dict[str, str]]:
    """Parse with numbers and names replaced by keys, so that `lambda` is a name like any other."""
    if len(text) > MAX_LENGTH:
        raise _Refusal(f"is longer than {MAX_LENGTH} characters. Move parts of it to `define`.")
    words, tokens = list[str](), dict[str, str]()
    for position, token in enumerate(_TOKEN.finditer(text.translate(_SPELLINGS))):
        kind, word = token.lastgroup, token.group().strip()
        if kind == "other":
            fix = "To compare two numbers, write ==." if word == "=" else _SYNTAX
            raise _Refusal(f"holds the character {word!r}. {fix}")
        follows_value = bool(words) and (words[-1] == ")" or words[-1] in tokens)
        if kind == "sign" or (word in keywords and (word != "if" or follows_value)):
            words.append(word)
        else:  # this includes the `if` of if(test, a, b)
            tokens[f"{kind}{position}"] = word
            words.append(f"{kind}{position}")
    try:
        return ast.parse(" ".join(words), mode="eval").body, tokens
    except SyntaxError, MemoryError:
        raise _Refusal(f"is not a formula. {_SYNTAX}") from None


def _function(name: str, given: int) -> Any:
    functions = CALLABLE | {"if": (3, select)}
    if name not in functions:
        fix = f"{suggest(name, functions)} For a product, write {name} * (...)."
        raise _Refusal(f'calls the unknown function "{name}". {fix}')
    wanted, function = functions[name]
    if wanted == 0 and given >= 2:
        return lambda *arguments: reduce(function, arguments)
    if given != wanted or wanted == 0:
        raise _Refusal(f"gives {name} {given} arguments. It takes {wanted or 'two or more'}.")
    return function


def _combine(function: Any, terms: list[_Term]) -> _Term:
    """Apply an operation, within the limits, and reduce a constant to a float at once.

    SymPy computes constants to any size, which for 9^9^9^9 does not end.
    """
    size = 1 + sum(term.size for term in terms)
    depth = max(len(terms) - 1, 1) + max(term.depth for term in terms)
    if size > MAX_SIZE or depth > MAX_DEPTH:
        limits = f"{MAX_SIZE} terms or {MAX_DEPTH} levels of nesting"
        raise _Refusal(f"has more than {limits} once definitions are written out. Simplify it.")
    try:
        expression = function(*(term.expression for term in terms))
        if not expression.free_symbols:
            with np.errstate(all="ignore"):
                expression = sympy.Float(float(on_arrays((expression,))((), ())[0]))
            if not expression.is_finite:
                raise OverflowError
    except ArithmeticError, NameError, TypeError, ValueError:
        raise _Refusal(
            "has a part that is not a finite real number. Look for a division by zero, the root "
            "or logarithm of a negative number, or a huge power."
        ) from None
    return _Term(expression, size, depth)


def _raise_to(base: Expression, exponent: Expression) -> Expression:
    if exponent.is_Number and float(exponent).is_integer() and abs(exponent) <= 16:
        # As a float, the 2 in (x + x)^16^16... cannot grow into a huge integer.
        coefficient, rest = base.as_coeff_Mul()
        scaled = base if coefficient is sympy.S.One else sympy.Float(coefficient) * rest
        return scaled ** int(exponent)
    return power(base, exponent)


_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _raise_to,
}


_COMPARISONS = {
    ast.Gt: exceeds,
    ast.Lt: lambda a, b: exceeds(b, a),
    ast.GtE: lambda a, b: 1 - exceeds(b, a),
    ast.LtE: lambda a, b: 1 - exceeds(a, b),
    ast.NotEq: lambda a, b: exceeds(a, b) + exceeds(b, a),
    ast.Eq: lambda a, b: 1 - exceeds(a, b) - exceeds(b, a),
}
_CONNECTIVES = {
    ast.And: lambda a, b: select(a, select(b, 1, 0), 0),
    ast.Or: lambda a, b: select(a, 1, select(b, 1, 0)),
}
