import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcd.data import DataWarning, code_rows, encode, encode_together

pytestmark = pytest.mark.filterwarnings("error::lcd.DataWarning")

CLEAN = pd.DataFrame(
    np.random.default_rng(0).integers(0, [2, 3, 3], (200, 3)), columns=[*"abc"]
)
CROSSTAB = CLEAN.value_counts().sort_index().to_numpy().reshape(2, 3, 3)

SAVED_AS = {
    "codes from 1": lambda d: d + 1,
    "codes with gaps": lambda d: d * 7 - 3,
    "words": lambda d: d.map(["agree", "neither", "oppose"].__getitem__),
    "digits as text": lambda d: (d * 5).astype(str),
    "stray spaces": lambda d: d.map(["a b", "c", "d"].__getitem__).mask(
        (d == 0) & (d.index.to_frame().to_numpy() % 2 == 0), " a\xa0 b\u200b"
    ),
    "two Unicode forms": lambda d: d.map(["a", "b", "\xe9"].__getitem__).mask(
        (d == 2) & (d.index.to_frame().to_numpy() % 2 == 0), "e\u0301"
    ),
    "numbers and their text": lambda d: pd.concat([d[:90], d[90:].map("{}.0".format)]),
    "labels that float() would take": lambda d: d.map(["1_0", "1e1", "18_24"].__getitem__),
    "floats": lambda d: d.astype(float),
    "booleans": lambda d: d.astype({"a": bool}),
    "nullable": lambda d: d.astype({"a": "boolean", "b": "Int64", "c": "Float64"}),
    "unused categories": lambda d: d.astype(pd.CategoricalDtype([9, 2, 1, 0])),
    "repeated index": lambda d: d.set_axis([0] * len(d)),
    "empty rows": lambda d: d.reindex(range(-3, 203)),
    "blank rows": lambda d: d.astype(object).reindex(range(205), fill_value=" "),
    "shuffled": lambda d: d.sample(frac=1, random_state=0)[[*"cab"]],
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_of_a_table_gives_the_same_counts(form):
    table = encode(SAVED_AS[form](CLEAN)).complete()
    assert (table.names, table.n_rows) == (("a", "b", "c"), 200)
    np.testing.assert_array_equal(table.contingency([*"abc"]), CROSSTAB)


def test_a_frequency_table_is_its_rows():
    tally = CLEAN.value_counts().reset_index(name="people")
    tally.loc[len(tally)] = [7, 7, 7, 0]
    table = encode(tally, counts="people")
    np.testing.assert_array_equal(table.contingency([*"cab"]), CROSSTAB.transpose(2, 0, 1))


def test_an_array_has_numbered_columns():
    np.testing.assert_array_equal(encode(CLEAN.to_numpy()).contingency([0, 1, 2]), CROSSTAB)


def test_an_ordered_categorical_keeps_its_order():
    scale = pd.Categorical(["high", "low", "low"], ["low", "mid", "high"], ordered=True)
    assert encode(pd.DataFrame({"x": scale})).labels == (("low", "high"),)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 90), st.integers(0, 99))
def test_distinct_rows_match_numpy_even_when_the_key_would_overflow(width, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 4, (40, width))[rng.integers(0, 40, 300)]
    rows[:4] = np.arange(4)[:, None]
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    table = encode(rows)
    np.testing.assert_array_equal(table.codes, distinct)
    np.testing.assert_array_equal(table.counts, counts)


@pytest.mark.parametrize("missing", [[-9, "Refused"], {"a": "-9", "b": ["refused"]}])
def test_declared_gaps_are_no_category_and_are_dropped_aloud(missing):
    data = CLEAN.astype(object)
    data.loc[:4, "a"], data.loc[5:6, "b"] = -9, "refused"
    table = encode(data, missing=missing)
    assert table.sizes == (2, 3, 3)
    with pytest.warns(DataWarning, match="193 complete rows of 200.*'a', 'b'") as caught:
        assert table.complete().n_rows == 193
    assert caught[0].filename == __file__


def test_rows_that_answer_only_other_columns_count_as_incomplete():
    data = CLEAN.astype(float)
    data.loc[:9, ["a", "b"]] = np.nan
    with pytest.warns(DataWarning, match="190 complete rows of 200"):
        encode(data, ["a", "b"]).complete()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (range(200), "'x'.*identifier.*Drop it"),
        ([f"R{i}" for i in range(200)], "'x'.*free text.*Drop it"),
        (np.linspace(0, 1, 200), "'x'.*continuous.*bin it"),
        (np.arange(200) % 40 / 10, "'x'.*continuous"),
        (["yes", "Yes "] * 100, "'x'.*'Yes '.*case"),
        (["1.1", "1.10"] * 100, "'x'.*number format"),
        ([[1], [2]] * 100, "'x' holds lists"),
    ],
)
def test_a_column_that_is_not_categorical_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        encode(CLEAN.assign(x=values))
    assert encode(CLEAN.assign(x=values), ["a", "b"]).sizes == (2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode(CLEAN, ["a", "z"]), "no column 'z'"),
        (lambda: encode(CLEAN, ["a", "a"]), "'a' is listed twice"),
        (lambda: encode(CLEAN.set_axis([*"aab"], axis=1)), "Duplicate column name 'a'"),
        (lambda: encode(CLEAN[:0]), "empty"),
        (lambda: encode(pd.DataFrame()), "empty"),
        (lambda: encode("survey.csv"), "read_csv"),
        (lambda: encode(CLEAN, missing={"z": 1}), "no column 'z'"),
        (lambda: encode(CLEAN[:9], weights=CLEAN.a + 1), "each of the 9 rows"),
        (lambda: encode(CLEAN, weights=np.zeros(200)), "all weights are zero"),
        (lambda: encode(CLEAN, units=np.zeros(200)), "only one sampling unit"),
        (lambda: encode(CLEAN.assign(w=0.5), counts="w"), "'w' must be whole"),
        (lambda: encode(CLEAN.assign(w=-1), counts="w"), "'w' must be whole"),
        (
            lambda: encode(
                pd.DataFrame({"x": [0, 1, None, None], "y": [None, None, 0, 1]})
            ).complete(),
            "No row.*'x'",
        ),
        (lambda: encode(np.arange(20_000).reshape(-1, 1)), "20,000 different.*identifier"),
        (lambda: encode(np.zeros((2, 1001))), "limit is 1,000"),
        (lambda: encode(np.arange(3000).reshape(-1, 1) % 300), "limit is 250"),
        (lambda: encode(np.eye(30)).contingency(range(30)), "limit is 10,000,000"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.assign(age=np.arange(200) % 50), "'age' has 50.*bin it"),
        (CLEAN.replace(2, "NA"), "'NA' as a real answer in 'b', 'c'"),
        (CLEAN.replace(2, "#DIV/0!"), "'#DIV/0!' as a real answer"),
        (CLEAN.replace(2, "Don't know"), "Don't know.* as a real answer"),
        (CLEAN.replace(2, -9), "-9 as a real answer"),
        (CLEAN.replace(2, 99), "99 as a real answer"),
        (CLEAN.assign(x=[1, 2, 3, 4, 5, 8, 9, 1] * 25), "8, 9 as a real answer in 'x'"),
        (CLEAN.assign(x=[-1, 1, 2, 3] * 50), "-1 as a real answer"),
        (CLEAN.assign(x=["yes", "no", "Refused", "no"] * 50), "'Refused' as a real answer"),
        *(
            (CLEAN.assign(x=[typo, *["normal", "high"] * 99, "high"]), f"'{typo}' beside")
            for typo in ("normal.", "nromal", "norml", "normall", "hugh")
        ),
        (CLEAN.value_counts().reset_index(), "frequency table.*'count'"),
    ],
)
def test_what_may_be_a_misreading_gets_a_warning(data, message):
    with pytest.warns(DataWarning, match=message):
        encode(data)


@pytest.mark.parametrize(
    "labels", [("male", "female"), ("18-24", "18-34"), ("A", "B"), (-2, -1, 1, 2), range(1, 10)]
)
def test_a_rare_answer_is_not_a_slip(labels):
    assert encode(pd.DataFrame({"x": [*labels, *[labels[-1]] * 99]})).sizes == (len(labels),)


def test_a_declaration_that_matches_nothing_is_named():
    with pytest.warns(DataWarning, match="No answer matches 'refsued'"):
        encode(CLEAN, missing=[2, "refsued"])
    with pytest.warns(DataWarning, match="'bb', which is no column"):
        encode(CLEAN, missing={"a": 1, "bb": 2})
    with pytest.warns(DataWarning, match="No answer matches .*iterator"):
        encode(CLEAN, missing=iter([1]))  # which the first column would use up


def test_a_source_need_not_have_a_column_with_a_missing_code():
    own, others = encode_together(CLEAN, [CLEAN[["a", "b"]]], missing={"c": 2})
    assert (own.sizes, others["source 1"].sizes) == ((2, 3, 2), (2, 3))


def test_a_sources_other_columns_are_not_looked_at():
    source = CLEAN.assign(id=range(200), height=np.linspace(1, 2, 200), code=[1, 2, 3, 99] * 50)
    assert encode_together(CLEAN, [source])[1]["source 1"].names == ("a", "b", "c")


def test_stray_spaces_do_not_part_a_source_or_new_rows_from_the_target():
    target, other = (pd.DataFrame({"x": x}) for x in (["a ", "b"], ["a", " b", " b"]))
    assert encode_together(target, other)[1]["source 1"].contingency(["x"]).tolist() == [1, 2]
    assert code_rows(other, ["x"], encode(target).labels).ravel().tolist() == [0, 1, 1]


def test_tick_boxes_are_not_passed_over_in_silence():
    with pytest.warns(DataWarning, match="'x', 'y'.*tick boxes"):
        assert (
            encode(CLEAN.assign(x=[1, None] * 100, y=[None, 1] * 100)).complete().n_rows == 200
        )


def test_none_is_an_ordinary_word():
    assert encode(pd.DataFrame({"pets": ["None", "Cat"]})).labels == (("Cat", "None"),)


def test_sources_are_matched_by_name_and_label():
    target = pd.DataFrame({"x": ["b", "c", "c"], "y": [0, 1, 1]})
    source = pd.DataFrame({"y": np.nan, "x": pd.Categorical([*"abcb"], [*"cba"], ordered=True)})
    own, others = encode_together(target, {"old": source})
    assert others["old"].names == ("x",)
    assert own.contingency(["x"]).tolist() == [0, 1, 2]
    assert others["old"].contingency(["x"]).tolist() == [1, 2, 1]


def test_sources_with_other_codes_are_not_matched_in_silence():
    with pytest.warns(DataWarning, match="source 1.*'a'"):
        encode_together(CLEAN[["a"]], [CLEAN[["a"]] + 1])
    with pytest.raises(ValueError, match="source 1.*'a'.*no label in common"):
        encode_together(CLEAN, [SAVED_AS["words"](CLEAN)])
    with pytest.raises(ValueError, match="case"):
        encode_together(pd.DataFrame({"x": ["yes", "no"]}), pd.DataFrame({"x": ["Yes", "no"]}))


def test_new_rows_keep_their_order_and_the_old_coding():
    new = pd.DataFrame({"x": ["c", None, "b"], "other": 0.5})
    assert code_rows(new, ["x"], [("a", "b", "c")]).tolist() == [[2], [-1], [1]]
    with pytest.raises(ValueError, match="'x' has 'c', which the model never saw"):
        code_rows(new, ["x"], [("a", "b")])
