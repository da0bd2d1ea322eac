"""The commands `learn` and `predict`, against what the same model does in Orange."""

import os
import pickle
import warnings
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Orange.data import Domain, Table
from Orange.preprocess import Normalize, SelectBestFeatures
from Orange.preprocess.transformation import Identity

from orangecontrib.cliff import CaseLearner, CLIFFLearner
from orangecontrib.cliff.schema.wording import NewDataWarning

from .frames import mixed

FRAME = mixed(300)
ADDED = ["prediction", "case", "P(low)", "P(mid)", "P(top)"]


def load(path):
    return pickle.loads(Path(path).read_bytes())


def table_of(path, target):
    data = Table(str(path))
    features = [var for var in data.domain.attributes if var.name != target]
    return data.transform(Domain(features, data.domain[target], data.domain.metas))


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    FRAME.to_csv(path := tmp_path_factory.mktemp("training") / "in.csv", index=False)
    return table_of(path, "label")


@pytest.fixture(scope="module")
def fitted(training):
    return CaseLearner()(training)


@pytest.fixture
def model(fitted, command):
    Path("m.pkcls").write_bytes(pickle.dumps(fitted))
    return load("m.pkcls")


def assert_predicted(scored, model, data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NewDataWarning)
        classes, probabilities = model(data, model.ValueProbs)
        cases = model.memberships(data).argmax(axis=1) + 1
    assert scored["prediction"].tolist() == [model.domain.class_var.str_val(c) for c in classes]
    assert scored["case"].astype(int).tolist() == cases.tolist()
    np.testing.assert_allclose(scored[ADDED[2:]].astype(float), probabilities, atol=1e-9)


def test_a_wild_target_is_named(command):
    FRAME.assign(price=[999_999, *range(299)]).to_csv("in.csv", index=False)
    _, printed, errors = command("in.csv --target price -o m.pkcls", "learn")
    assert "In 1 row, the target 'price' lies far beyond" in printed + "".join(errors)
    assert "sample only" not in printed + "".join(errors)


def test_wild_targets_that_were_counted_in_a_sample_say_so(command):
    FRAME.assign(price=[*[999_999] * 30, *range(270)]).to_csv("in.csv", index=False)
    _, printed, errors = command("in.csv --target price -o m.pkcls --sample-size 150", "learn")
    assert "Counted in the sample only: In " in printed + "".join(errors)


@pytest.mark.parametrize("target", ["label", "size"])
def test_a_table_within_the_sample_gets_the_model_of_the_canvas(target, command):
    FRAME.assign(name=[f"person {n + 1}" for n in FRAME.index]).to_csv("in.csv", index=False)
    printed = command(f"in.csv --target {target} -o m.pkcls --block-size 4kB", "learn").out
    data, model = table_of("in.csv", target), load("m.pkcls")
    without_names = data.transform(Domain(data.domain.attributes, data.domain.class_var))
    expected = CaseLearner(validate=True)(without_names)
    assert str(expected) in printed
    assert model.row_numbers == expected.row_numbers
    assert b"person" not in Path("m.pkcls").read_bytes()
    np.testing.assert_allclose(model.memberships(Table("in.csv")), expected.memberships(data))
    np.testing.assert_allclose(model.reasons(data[:3]), expected.reasons(data[:3]))
    if target == "size":
        assert command("m.pkcls in.csv -o out.parquet", "predict").status == 0
        scored = pd.read_parquet("out.parquet")
        assert list(scored)[-5:] == ["name", "prediction", "case", "low", "high"]
        np.testing.assert_allclose(scored["prediction"], expected(data))
        np.testing.assert_allclose(scored[["low", "high"]], expected.interval(data))


def test_a_sampled_model_has_the_true_shares_and_counts_all_rows(command):
    frame = mixed(6000)
    frame["label"] = np.where((frame["label"] == "top") & (frame.index % 4 == 0), "rare", "usual")
    frame.loc[:99, "label"] = None
    frame.to_parquet("in.parquet", row_group_size=1500)
    frame.to_csv("in.csv", index=False)
    options = "--target label -o m.pkcls --sample-size 600 --count 4 --block-size 1kB"
    assert "The sample had" in command(f"in.parquet {options}", "learn").out
    model, data = load("m.pkcls"), table_of("in.csv", "label")
    np.testing.assert_array_equal(model.cases.X, data.X[np.array(model.row_numbers) - 1])
    data = data[100:]
    # A third of the sample is rare, and a twentieth of the table.
    assert model(data, model.Probs)[:, 0].mean() == pytest.approx(0.05, abs=0.02)
    shares = model.memberships(data)
    is_own = data.Y[:, None] == [card.value for card in model.cards]
    sizes = np.bincount(np.where(is_own, shares, -1).argmax(axis=1))
    assert [card.stands_for for card in model.cards] == sorted(sizes)[::-1] == sizes.tolist()
    assert 2 <= len(model.cards) <= 4
    for case, card in enumerate(model.cards):
        rows = shares.argmax(axis=1) == case
        assert (card.total, card.matches) == (5900, rows.sum())
        assert card.rate * card.matches == pytest.approx((data.Y[rows] == card.value).sum())


COUNTS = pd.DataFrame({"x": np.arange(60) / 7, "y": np.arange(60) // 20})


@pytest.mark.parametrize(
    "y", [COUNTS["y"], COUNTS["y"] * 1.0, ["lots", *COUNTS["y"][1:]]], ids=["1", "1.0", "a word"]
)
def test_whole_numbers_could_be_classes_or_counts(y, command):
    COUNTS.assign(y=y).to_csv("in.csv", index=False)
    status, _, (error,) = command("in.csv --target y -o m.pkcls", "learn")
    assert status == 1
    assert "--type y=categorical for classes, or --type y=numeric" in error
    assert "It was read as classes" in command("in.csv --target y -o out.tab").out


@pytest.mark.parametrize(
    ("y", "option", "classes"),
    [
        (COUNTS["y"], "--type y=numeric", ()),
        (COUNTS["y"], "--type y=categorical", ("0", "1", "2")),
        (["1", "1.0", "2", "3.0"] * 15, "--type y=categorical", ("1", "2", "3")),
        (["1.1", "1.10", "2"] * 20, "--type y=categorical", ("1.1", "1.10", "2")),
        (COUNTS["y"].clip(1) * 5, "", ("5", "10")),
        (COUNTS.index, "", ()),
    ],
)
def test_a_declared_or_plain_target_needs_no_question(y, option, classes, command):
    COUNTS.assign(y=y).to_csv("in.csv", index=False)
    printed = command(f"in.csv --target y -o m.pkcls --count 3 {option}", "learn").out
    assert getattr(load("m.pkcls").domain.class_var, "values", ()) == classes
    assert "read as classes" not in printed


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_the_cells_of_a_csv_file_are_unchanged(output, model, training, command):
    cells = ["007", " NA ", "1.10", 'O\'Neil, "Bo"\nJr', "=1+1", "100000000000000001"] * 50
    frame = FRAME.iloc[:, ::-1].rename(columns=str.upper).assign(case=cells)
    frame.to_csv("in.csv", index=False, sep=";", decimal=",")
    outcome = command(f"m.pkcls in.csv -o {output} --block-size 2kB", "predict")
    assert outcome.out.startswith("Predicted 300 rows")
    as_text = {"dtype": str, "keep_default_na": False}
    scored = pd.read_csv(output, **as_text) if output == "out.csv" else pd.read_parquet(output)
    pd.testing.assert_frame_equal(
        scored.iloc[:, :7].fillna(""), pd.read_csv("in.csv", sep=";", **as_text), check_dtype=False
    )
    assert_predicted(
        scored.drop(columns="case").rename(columns={"case (1)": "case"}), model, training
    )
    assert sorted(os.listdir()) == ["in.csv", "m.pkcls", output]


def test_the_cells_of_parquet_files_keep_their_types(model, training, command):
    frame = FRAME.astype({"colour": "category"}).assign(
        user=pd.array([10**17 + 1, None] * 150),
        tags=[["a", "b"], None] * 150,
        month=FRAME["day"].dt.to_period("M"),
        note=[None] * 200 + ["late"] * 100,
    )
    frame[:200].assign(note=np.nan).to_parquet("9.parquet", row_group_size=15, index=True)
    frame[200:].to_parquet("10.parquet", index=False)
    assert command("m.pkcls *.parquet -o out.csv --block-size 1kB", "predict").status == 0
    assert pd.read_csv("out.csv", dtype=str).loc[0, ["user", "tags", "month"]].tolist() == [
        "100000000000000001",
        "['a', 'b']",
        str(frame["month"][0]),
    ]
    assert command("m.pkcls *.parquet -o out.parquet --block-size 1kB", "predict").status == 0
    assert pq.read_table("out.parquet").drop_columns(ADDED).equals(pa.table(frame))
    scored = dd.read_parquet("out.parquet").compute()
    assert scored["user"].equals(frame["user"])
    assert_predicted(scored, model, training)


def test_pandas_opens_the_output_of_a_folder_with_numbered_columns(model, command):
    frame = FRAME.set_axis(range(6), axis=1).astype({2: "Int64"})
    table = pa.Table.from_pandas(frame)
    for name in FRAME:
        table = table.append_column(name, pa.array(FRAME[name]))
    pq.write_to_dataset(table[:9], "data", partition_cols=["2"])
    assert command("m.pkcls data -o out.parquet", "predict").status == 0
    assert sorted(pd.read_parquet("out.parquet")["2"].astype(int)) == sorted(frame[2][:9])


def test_new_data_is_matched_and_warned_of_as_in_orange(model, command):
    frame = FRAME.drop(columns="label").astype({"size": object})
    frame["visits"], frame.loc[5, "size"], frame.loc[299] = np.nan, "unknown", None
    frame.loc[[1, 250], "colour"] = ["RED", "bleu"]
    frame.to_csv("in.csv", index=False)
    printed = command("m.pkcls in.csv -o out.csv --block-size 2kB", "predict").out
    with pytest.warns(NewDataWarning) as caught:
        model(Table("in.csv"))
    causes = [line for line in str(caught[0].message).splitlines() if "Edit Domain" not in line]
    assert len(causes) >= 4
    assert set(causes) <= set(printed.splitlines())
    assert "Edit Domain" not in printed
    assert_predicted(pd.read_csv("out.csv"), model, Table("in.csv"))


def test_a_preprocessor_may_drop_features(training, command):
    model = CaseLearner(preprocessors=SelectBestFeatures(k=2))(training)
    Path("m.pkcls").write_bytes(pickle.dumps(model))
    FRAME[[var.name for var in model.domain.attributes]].to_parquet("in.parquet")
    assert command("m.pkcls in.parquet -o out.csv", "predict").out.startswith("Predicted")
    assert_predicted(pd.read_csv("out.csv"), model, training)


def test_a_renamed_column_is_found_by_its_name_in_the_file(training, command):
    renamed = [var.copy(Identity(var), name=f"{var.name}!") for var in training.domain.attributes]
    model = CaseLearner(3)(training.transform(Domain(renamed, training.domain.class_var)))
    Path("m.pkcls").write_bytes(pickle.dumps(model))
    FRAME.rename(columns={"size": "size!"}).to_parquet("in.parquet")
    assert command("m.pkcls in.parquet -o out.csv", "predict").out.startswith("Predicted")
    assert_predicted(pd.read_csv("out.csv"), model, training)


@pytest.mark.parametrize(
    ("learner", "message"),
    [(CaseLearner(3, Normalize()), "the command cannot repeat"), (CLIFFLearner(), "no case model")],
    ids=["normalized", "kNN"],
)
def test_other_models_are_refused(learner, message, training, command):
    Path("m.pkcls").write_bytes(pickle.dumps(learner(training)))
    assert message in command("m.pkcls in.parquet -o out.csv", "predict").errors[0]


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("learn", "in.parquet -o out.pkcls", "required: --target"),
        ("learn", "in.parquet -o out.tab --target label", "ends in .pkcls"),
        ("learn", "in.parquet -o out.pkcls --target label --count 2", "at least 3 cases"),
        ("predict", "in.parquet m.pkcls -o out.csv", "Cannot open the model"),
        ("predict", "m.pkcls in.parquet -o in.parquet", "one of the inputs"),
        ("predict", "m.pkcls other.parquet -o out.csv", "lacks 'size' (nearest: 'xsize')"),
        ("predict", "m.pkcls in.parquet words.parquet -o out.parquet", "give 'label' the types"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(name, line, message, model, command):
    FRAME.to_parquet("in.parquet")
    FRAME.assign(label=1).to_parquet("words.parquet")
    FRAME.add_prefix("x").to_parquet("other.parquet")
    status, _, (error,) = command(line, name)
    assert status
    assert message in error
    assert len(os.listdir()) == 4


def test_learn_names_the_features_that_mislead(command):
    random = np.random.default_rng(0)
    left = random.random(300) < 0.3
    frame = pd.DataFrame(
        {
            "id": range(300),
            "zip": random.integers(98_000, 98_030, 300),
            "cancelled": np.where(left, random.normal(size=300), np.nan),
            "mail": [f"user{row // 3}@example.org" for row in range(300)],
            "left": left,
        }
    )
    frame.to_csv("in.csv", index=False)
    line = "in.csv --target left -o m.pkcls --count 2 --type mail=categorical"
    printed = command(line, "learn").out
    assert "ID seems to be among the features: 'id', 'mail'." in printed
    assert "The target can be read off 'cancelled'." in printed
    assert "The numbers in 'zip' seem to be codes" in printed
    assert "@example.org" not in printed


def test_learn_takes_durations_for_a_number_and_keeps_no_names_of_a_categorical_type(command):
    names = pd.Categorical([f"person {row}" for row in COUNTS.index])
    COUNTS.assign(y=pd.to_timedelta(COUNTS["y"], "min"), name=names).to_parquet("in.parquet")
    assert command("in.parquet --target y -o m.pkcls --count 3", "learn").status == 0
    model = load("m.pkcls")
    # The durations are 0, 1 and 2 minutes, equally often.
    assert model(COUNTS[["x"]].to_numpy()).mean() == pytest.approx(60, abs=1)
    assert b"person" not in Path("m.pkcls").read_bytes()
