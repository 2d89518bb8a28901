"""Gambit's .nfg files and sGameSolver's tables, clean, as people save them, and malformed."""

import csv
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import restpoint as rp
from restpoint.games.files.nfg import read_nfg, write_nfg

HEADER = 'NFG 1 R "a game" { "Row" "Column" } { 3 2 }\n'
FLAT = HEADER + "1 2 3 4 5 6\n7 8 9 10 11 12\n"
OUTCOMES = """NFG 1 D "braces { and \\"quotes\\"" { "Ann" "" }
{ { "a}" "say \\"b\\"" "" } { "x" "x" } }
"a comment
on two lines"
{ { "first" 1e3, -1/4 } { "" .5 2. } }
1 0 2
2 2 1
"""
TABLE = """state,a_firm,a_rival,u_firm,u_rival,to_state
delta,,,0.9,0.8,
boom,high,in,4,2.5,boom
boom,high,out,6,0,"boom: 0.25, slump: 0.75"
boom,low,in,1,-1,slump
boom,low,out,3,0,
slump,wait,in,0.5,1,boom
slump,wait,out,0,0,slump
"""


def load(tmp_path, text, name="game.nfg", **settings):
    (tmp_path / name).write_bytes(text.encode("utf-8"))
    return rp.FiniteGame(file=tmp_path / name, **settings)


def test_player_ones_action_varies_fastest(tmp_path):
    payoffs = load(tmp_path, "\ufeff" + FLAT.replace("\n", "\r\n")).as_arrays().payoffs
    assert payoffs.tolist() == [[[1, 7], [3, 9], [5, 11]], [[2, 8], [4, 10], [6, 12]]]


def test_outcomes_with_exponents_fractions_zero_and_odd_labels(tmp_path):
    game = load(tmp_path, OUTCOMES).as_arrays()
    assert game.payoffs.tolist() == [
        [[1000, 0.5], [0, 0.5], [0.5, 1000]],
        [[-0.25, 2], [0, 2], [2, -0.25]],
    ]
    assert game.players == ["Ann", "player 2"]
    assert game.actions == [["a}", 'say "b"', "3"], ["x", "x (2)"]]
    game.write_nfg(tmp_path / "again.nfg", title='a "title" \\')
    assert rp.FiniteGame(file=tmp_path / "again.nfg").model_dump_json() == game.model_dump_json()


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    array_shapes(max_dims=3, max_side=3).flatmap(
        lambda sizes: arrays(float, (len(sizes), *sizes), elements=st.floats(-1e99, 1e99))
    )
)
def test_writing_loses_no_digit(payoffs):
    text = write_nfg(rp.FiniteGame(payoffs=payoffs).model, "")
    np.testing.assert_array_equal(read_nfg(text).payoffs[:, 0], payoffs)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.integers(0, len(OUTCOMES)), st.integers(0, 6), st.text('{}"\\, \n019./e-x', max_size=4))
def test_damage_to_a_file_gives_a_game_or_a_line(position, length, insert):
    try:
        assert np.isfinite(
            read_nfg(OUTCOMES[:position] + insert + OUTCOMES[position + length :]).payoffs
        ).all()
    except rp.InputError as error:
        assert re.match(r"line \d+: ", str(error))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected the opening NFG 1 R"),
        ('EFG 2 R "tree"', 'line 1: expected the opening NFG 1 R "title", but found "EFG"'),
        (
            FLAT[:-4],
            "line 3: the file ends after 11 payoffs, but the game needs 12. "
            "It stops at the profile (3, 2)",
        ),
        (FLAT + "\n13", 'line 5: expected the end of the file after 12 payoffs, but found "13"'),
        (FLAT.replace("8", "8,5"), "write decimals with a point"),
        (FLAT.replace("8", "nan"), 'line 3: expected a payoff, but found "nan"'),
        (FLAT.replace("8", "1/0"), 'line 3: expected a payoff, but found "1/0"'),
        (FLAT.replace("8", "1e999"), "line 3: expected a payoff"),
        (
            FLAT.replace("{ 3 2 }", "{ 3 2 2 }"),
            "line 1: gives actions for 3 players, but 2 are named",
        ),
        (
            FLAT.replace("{ 3 2 }", "{ 3 0 }"),
            "line 1: expected } or a number of actions, at least 1",
        ),
        (FLAT + '"', "line 4: a quotation mark is never closed"),
        (OUTCOMES.replace(".5 2.", ".5"), "line 5: outcome 2 has 1 payoffs. Give 2"),
        (OUTCOMES.replace("2 2 1", "2 3 1"), "line 7: expected an outcome's number, from 0 to 2"),
        (OUTCOMES.replace("2 2 1", "2 2"), "ends after 5 outcome numbers, but the game needs 6"),
    ],
)
def test_a_malformed_nfg_file_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        load(tmp_path, text)


def check_table(game):
    game = game.as_arrays()
    assert (game.players, game.states, game.discount) == (
        ["firm", "rival"],
        ["boom", "slump"],
        [0.9, 0.8],
    )
    assert game.actions == {
        "boom": [["high", "low"], ["in", "out"]],
        "slump": [["wait"], ["in", "out"]],
    }
    assert [table.tolist() for table in game.payoffs] == [
        [[[4, 6], [1, 3]], [[2.5, 0], [-1, 0]]],
        [[[0.5, 0]], [[1, 0]]],
    ]
    assert [table.tolist() for table in game.transitions] == [
        [[[1, 0], [0.25, 0.75]], [[0, 1], [0, 0]]],
        [[[1, 0], [0, 1]]],
    ]


def rewritten(delimiter, change=lambda cell: cell):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        map(change, row) for row in csv.reader(io.StringIO(TABLE))
    )
    return text.getvalue()


WITH_PHI = """u_rival,u_firm,phi_slump,phi_boom,state,a_firm,a_rival,note
2.5,4,,1,boom,high,in,any text
1,1/2,0,1,slump,wait,in,
0,3,0,0,boom,low,out,
0.8,0.9,,,delta,,,
0,6,3/4,1/4,boom,high,out,
0,0,1,0,slump,wait,out,
-1,1,1,0,boom,low,in,
"""


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        WITH_PHI,
        TABLE.replace("boom,low,out", "Boom,LOW,Out"),
        "\ufeff" + rewritten(";", lambda cell: cell.replace(".", ",")),
        rewritten(",", lambda cell: cell.replace(".", ",")),
        rewritten("\t", lambda cell: f" {cell} "),
        "Entry game, version 2\n,,\n" + TABLE.replace("\nslump", "\n,,,\n\nslump"),
        TABLE.replace("state,a_firm", "State, A_firm")
        .replace("u_rival", "U_Rival")
        .replace("delta", "Delta"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    check_table(load(tmp_path, text, "game.csv"))


def test_tables_in_workbooks_and_in_pandas(tmp_path):
    frame = pd.read_csv(io.StringIO(TABLE))
    check_table(rp.FiniteGame.convert(frame))
    book = openpyxl.Workbook()
    book.active.append(["notes on the first sheet"])
    sheet = book.create_sheet("game")
    for row in [
        ["A title"],
        [],
        list(frame),
        *frame.astype(object).where(frame.notna(), None).values.tolist(),
    ]:
        sheet.append(row)
    book.save(tmp_path / "game.xlsx")
    check_table(rp.FiniteGame(file=tmp_path / "game.xlsx"))
    sheet["D5"] = "four"
    book.save(tmp_path / "game.xlsx")
    with pytest.raises(rp.InputError, match='line 5, u_firm = "four"'):
        rp.FiniteGame(file=tmp_path / "game.xlsx")
    with pytest.raises(rp.InputError, match="not an Excel workbook"):
        load(tmp_path, TABLE, "text.xlsx")


def test_numbers_in_cells_keep_their_value_and_their_name():
    columns = {"state": [1.234, 1.234, 2.0], "a_x": [1.125, 2.0, None], "u_x": [1.234, "0,5", 3]}
    frame = pd.DataFrame(columns | {"to_state": [2, 1.234, None]}, dtype=object)
    frame.loc[3] = ["delta", None, 0.5, None]
    game = rp.FiniteGame.convert(frame)
    assert game.states == ["1.234", "2"] and game.actions["1.234"] == [["1.125", "2"]]
    assert game.payoffs[0].tolist() == [[1.234, 0.5]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "boom,low,in,1,-1,slump\n",
            "",
            'lines 3 to 5: the profile (low, in) in state "boom" is missing',
        ),
        (
            "boom,low,in",
            "boom,high,in",
            'line 5: repeats the profile (high, in) in state "boom", from line 3',
        ),
        ("0,0,slump\n", "0,0,slump\nTotal,,,14.5,2.5,", "line 9: has no actions, and no row leads"),
        ("boom,low,in", "boom,,in", "line 5: has a blank action"),
        ("4,2.5", "4,", 'line 3, u_rival = "": is blank'),
        (
            "4,2.5",
            '"1,250",2.5',
            'line 3, u_firm = "1,250": could be a decimal or in the thousands',
        ),
        ("4,2.5", "4,2,5", "line 3: has more cells than the header"),
        (
            "-1,slump",
            "-1,slumb",
            'line 5: leads to "slumb", which has no rows. Did you mean "slump"?',
        ),
        ("0.75", "0.65", "line 4: has chances that sum to 0.9. Make them sum to 1, or set may_end"),
        ("delta,,,0.9,0.8,\n", "", "has no discount factors"),
        ("0.9,0.8", "1,0.8", "line 2: has a discount factor that is not"),
        ("u_rival", "u_other", 'line 1: has the column "a_rival", but no "u_rival"'),
        ("to_state", "next", "line 1: does not say how the state moves"),
        ("state,a_firm", "a_firm", 'has no column "state"'),
    ],
)
def test_a_malformed_table_names_the_line_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(rp.InputError, match=re.escape(message)):
        load(tmp_path, TABLE.replace(old, new), "game.csv")


def test_thousands_beside_decimals_and_actions_that_differ_in_case(tmp_path):
    text = "state;a_x;u_x\ns;a;1.234,5\ns;A;-1 234 567,25\ns;b;1,234.5"
    game = load(tmp_path, text, "game.csv").as_arrays()
    assert game.actions == [["a", "A", "b"]]
    assert game.payoffs.tolist() == [[1234.5, -1234567.25, 1234.5]]


def test_a_game_that_ends_earns_nothing_more(tmp_path):
    game = load(tmp_path, TABLE.replace("0.75", "0.25"), "game.csv", may_end=True, discount=0.5)
    worth = rp.evaluate(game, [{"boom": "high", "slump": "wait"}, "out"])
    assert worth.value.values[0].tolist() == pytest.approx([6 / (1 - 0.5 * 0.25), 0])


def test_a_game_file_is_found_beside_its_study_and_a_changed_one_is_another_study(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('[game]\nkind = "finite"\nfile = "game.nfg"\n[learner]\nkind = "fixed"\n')
    load(tmp_path, FLAT)
    saved = rp.predict(path, out=tmp_path / "out").rest_points.attrs["study"]
    assert "[[[1.0,7.0]," in saved and str(tmp_path) not in saved
    swapped = rp.load_study("potential", {"game.file": tmp_path / "game.nfg"})
    assert swapped.game.model.players == ("Row", "Column")
    load(tmp_path, FLAT.replace("12", "13"))
    with pytest.raises(rp.InputError, match="another study"):
        rp.predict(path, out=tmp_path / "out")
