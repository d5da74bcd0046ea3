"""Help, exit statuses, and what goes to which stream."""

import json
import re

import pytest

from problems import table_problem

pytestmark = pytest.mark.quick
TRAIN = ("train", "train.csv", "-o", "model.h5")
OPTION_OF_COMMAND = {
    "train": "--lambda",
    "predict": "--energy-unit",
    "test": "--limit",
    "represent": "--representation",
    "matrix": "--distances",
    "info": "--json",
    "plan": "--nodes",
}


def test_help_lists_the_commands(kernridge):
    assert set(OPTION_OF_COMMAND) <= set(kernridge.run("--help").stdout.split())


@pytest.mark.parametrize(("command", "option"), OPTION_OF_COMMAND.items())
def test_each_command_has_help(kernridge, command, option):
    text = kernridge.run(command, "--help").stdout
    assert option in text
    assert "--json" in text


def test_version(kernridge):
    assert re.search(r"\d+\.\d+\.\d+", kernridge.run("--version").stdout)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        ((), "train"),
        (("trian",), "trian"),
        (("train", "-o", "model.h5"), "DATA"),
        (("train", "train.csv"), "-o"),
        (("test", "model.h5"), "DATA"),
        (("plan",), "samples"),
        (("doctor", ".", "surplus"), "surplus"),
        ((*TRAIN, "--sigam", 1), "--sigam"),
        ((*TRAIN, "--kernel", "cubic"), "matern52"),
        ((*TRAIN, "--solver", "lu"), "cholesky"),
        ((*TRAIN, "--storage", "packed"), "half"),
        ((*TRAIN, "--representation", "soup"), "coulomb"),
        ((*TRAIN, "--sigma", -1), "sigma"),
        ((*TRAIN, "--sigma", "nan"), "sigma"),
        ((*TRAIN, "--sigma", 1, "--gamma", 1), "gamma"),
        ((*TRAIN, "--lambda", "1e-3x"), "lambda"),
        ((*TRAIN, "--limit", -5), "limit"),
        ((*TRAIN, "--memory", "plenty"), "memory"),
        ((*TRAIN, "--grid-rows", 2), "grid"),
        ((*TRAIN, "--baseline", "mean", "--baseline", "none"), "baseline"),
    ],
    ids=lambda value: " ".join(map(str, value[-2:])) if isinstance(value, tuple) else value,
)
def test_a_wrong_call_exits_with_2_and_says_what_is_wrong(kernridge, call, named):
    table_problem().write("train")
    process = kernridge.run(*call, status=2)
    assert named in process.stderr
    assert process.stdout == ""


def test_a_missing_input_exits_with_1(kernridge):
    assert "train.csv" in kernridge.fails(*TRAIN)


def test_a_file_that_is_no_model_exits_with_1(kernridge):
    data = table_problem().write("train")
    assert "train.csv" in kernridge.fails("test", data, data)


@pytest.mark.parametrize(
    ("call", "status", "named"), [(("trian",), 2, "trian"), (TRAIN, 1, "train.csv")]
)
def test_ranks_give_one_message_and_the_same_status(kernridge, call, status, named):
    assert kernridge.fails(*call, status=status, ranks=3).count(named) == 1


def test_without_json_the_choices_and_errors_are_printed(kernridge):
    problem = table_problem(kernel="matern32")
    text = kernridge.run(*problem.training_call(), "--test", problem.write("test")).stdout
    assert "matern32" in text
    assert "mae" in text.lower()
    with pytest.raises(json.JSONDecodeError):
        json.loads(text)


def test_info_tells_how_a_model_was_made(kernridge):
    problem = table_problem(kernel="matern32")
    trained = problem.train(kernridge)
    described = kernridge.json("info", "model.h5")
    for key in "samples", "representation", "kernel", "sigma", "lambda", "labels":
        assert described[key] == trained[key], key


def test_the_reports_have_the_keys_that_scripts_rely_on(kernridge):
    problem = table_problem()
    keys = (
        "samples rows features labels representation kernel sigma lambda baselines solver storage"
        " grid block_size ranks threads blas residual iterations factor_seconds solve_seconds"
        " planned_seconds planned_memory_per_rank peak_memory_per_rank peak_memory"
    )
    assert set(keys.split()) <= set(problem.train(kernridge))
    data = problem.write("test")
    assert "predict_seconds" in kernridge.json("test", "model.h5", data)
    assert "predict_seconds" in kernridge.json("predict", "model.h5", data, "-o", "predicted.csv")
