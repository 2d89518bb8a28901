"""Gambit's .nfg format for normal-form games.

    NFG 1 R "title" { "player" ... } { counts, or a braced list of labels per player } "comment"

The body is every player's payoff for each profile, or a braced list of outcomes and then an
outcome's number for each profile, with 0 for no payoffs. Player 1's action varies fastest.
"""

import math
import re
from pathlib import Path

import numpy as np

from restpoint.core.arrays import Array
from restpoint.core.errors import InputError, show
from restpoint.core.files import replacing, writing
from restpoint.core.numbers import NUMBER_HELP, parse_number
from restpoint.core.seals import NOT_OWN, is_sealed, is_taken, seal, split_at_seal
from restpoint.games.tabular.assembly import check_size, normal_form, numbered
from restpoint.games.tabular.dense import DenseGame

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|[^\s{},"]+', re.DOTALL)


def read_nfg(text: str) -> DenseGame:
    tokens = _Tokens(text)
    for expected in (["NFG"], ["1"], ["R", "D"]):
        if tokens.next.upper() not in expected:
            raise tokens.unexpected('the opening NFG 1 R "title"')
        tokens.take()
    tokens.label("the game's title")
    players = tokens.labels("a player's name")
    actions = _actions(tokens, len(players))
    if tokens.next.startswith('"'):
        tokens.label("a comment")
    sizes = [len(labels) for labels in actions]
    read = _by_outcome if tokens.next == "{" else _flat
    payoffs = read(tokens, sizes).reshape(*sizes[::-1], len(players)).T
    return normal_form(payoffs, actions, players)


def write_nfg(model: DenseGame, title: str) -> str:
    """Every payoff gets the fewest digits that read back as the very same number.

    The game's comment holds the file's seal.
    """

    def quoted(*labels: str) -> str:
        return " ".join('"' + re.sub(r'(["\\])', r"\\\1", label) + '"' for label in labels)

    actions = " ".join(f"{{ {quoted(*labels)} }}" for (labels,) in model.actions)
    header = f'NFG 1 R {quoted(title)} {{ {quoted(*model.players)} }}\n{{ {actions} }}\n"'
    profiles = model.payoffs[:, 0].T.reshape(-1, len(model.players))
    rows = (" ".join(np.format_float_positional(u, trim="-") for u in row) for row in profiles)
    body = '"\n\n' + "\n".join(rows) + "\n"
    return seal(header.encode(), body.encode()).decode()


def save_nfg(model: DenseGame, title: str, path: Path) -> None:
    """Replaces only a sealed .nfg file, or the very same text without a seal."""
    content = write_nfg(model, title).encode()
    with writing(path):
        old = path.read_bytes() if path.is_file(follow_symlinks=False) else b""
        is_own = old.startswith(b"NFG") and is_sealed(path)
        is_same = old.splitlines() == b"".join(split_at_seal(content)).splitlines()
        if is_taken(path) and not (is_own or is_same):
            raise InputError(str(path), f"{NOT_OWN} Move it away, or choose another name.")
    with replacing(path) as draft:
        draft.write_bytes(content)


class _Tokens:
    """Reads ahead by one token, which is `next`; that is empty at the end of the text."""

    def __init__(self, text: str) -> None:
        self._text, self._matches = text, _TOKEN.finditer(text)
        self.next, self._position = "", 0
        self.take()

    def take(self) -> str:
        taken, match = self.next, next(self._matches, None)
        self.next, self._position = (match[0], match.start()) if match else ("", self._position)
        if self.next == '"':
            raise self.fault("a quotation mark is never closed.")
        return taken

    @property
    def line(self) -> str:
        return f"line {self._text.count(chr(10), 0, self._position) + 1}"

    def fault(self, problem: str) -> InputError:
        return InputError(self.line, problem)

    def unexpected(self, wanted: str, fix: str = "") -> InputError:
        found = show(self.next.strip('"')) if self.next else "the end of the file"
        return self.fault(f"expected {wanted}, but found {found}. {fix}".strip())

    def skip(self, brace: str, purpose: str) -> None:
        if self.next != brace:
            raise self.unexpected(f"{brace} {purpose}")
        self.take()

    def label(self, what: str) -> str:
        if not self.next.startswith('"'):
            raise self.unexpected(f'{what} in "straight quotes"')
        return re.sub(r'\\(["\\])', r"\1", self.take()[1:-1])

    def labels(self, what: str) -> list[str]:
        self.skip("{", f"and then {what}")
        labels = [self.label(what)]
        while self.next != "}":
            labels.append(self.label(f"}} or {what}"))
        self.take()
        return labels

    def payoff(self) -> float:
        if (number := parse_number(self.next)) is None:
            raise self.unexpected("a payoff", NUMBER_HELP)
        self.take()
        return number

    def whole(self, what: str, lowest: int, highest: float = math.inf) -> int:
        if not re.fullmatch("[0-9]{1,30}", self.next) or not lowest <= int(self.next) <= highest:
            raise self.unexpected(what)
        return int(self.take())


def _actions(tokens: _Tokens, players: int) -> list[list[str]]:
    tokens.skip("{", "and then each player's actions")
    labels, sizes = [], []
    while tokens.next != "}":
        if tokens.next == "{":
            labels.append(tokens.labels("an action's name"))
            sizes.append(len(labels[-1]))
        else:
            labels.append([])
            sizes.append(tokens.whole("} or a number of actions, at least 1", 1))
    if len(sizes) != players:
        raise tokens.fault(f"gives actions for {len(sizes)} players, but {players} are named.")
    check_size(tokens.line, 1, sizes)
    tokens.take()
    return [given or numbered(size) for given, size in zip(labels, sizes, strict=True)]


def _flat(tokens: _Tokens, sizes: list[int]) -> Array:
    payoffs = np.empty((math.prod(sizes), len(sizes)))
    for index in range(payoffs.size):
        if not tokens.next:
            raise _cut_short(tokens, index, payoffs.size, "payoffs", sizes)
        payoffs.flat[index] = tokens.payoff()
    _check_ended(tokens, payoffs.size, "payoffs")
    return payoffs


def _by_outcome(tokens: _Tokens, sizes: list[int]) -> Array:
    tokens.take()
    outcomes = [[0.0] * len(sizes)]
    while tokens.next != "}":
        tokens.skip("{", "to open an outcome, or } to close the list")
        tokens.label("the outcome's name")
        payoffs = []
        while tokens.next != "}":
            payoffs.append(tokens.payoff())
        if len(payoffs) != len(sizes):
            counts = f"{len(payoffs)} payoffs. Give {len(sizes)}, one per player"
            raise tokens.fault(f"outcome {len(outcomes)} has {counts}, with decimal points.")
        tokens.take()
        outcomes.append(payoffs)
    tokens.take()
    last, chosen = len(outcomes) - 1, np.empty(math.prod(sizes), dtype=int)
    for index in range(len(chosen)):
        if not tokens.next:
            raise _cut_short(tokens, index, len(chosen), "outcome numbers", sizes)
        chosen[index] = tokens.whole(f"an outcome's number, from 0 to {last}", 0, last)
    _check_ended(tokens, len(chosen), "outcome numbers")
    return np.array(outcomes)[chosen]


def _cut_short(tokens: _Tokens, read: int, wanted: int, what: str, sizes: list[int]) -> InputError:
    place = np.unravel_index(read * math.prod(sizes) // wanted, sizes, order="F")
    profile = ", ".join(str(action + 1) for action in place)
    counts = f"{read:,} {what}, but the game needs {wanted:,}"
    return tokens.fault(f"the file ends after {counts}. It stops at the profile ({profile}).")


def _check_ended(tokens: _Tokens, wanted: int, what: str) -> None:
    if tokens.next:
        fix = "Check the numbers of actions, and write decimals with a point."
        raise tokens.unexpected(f"the end of the file after {wanted:,} {what}", fix)
