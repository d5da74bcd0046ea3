"""The pages of --report, read back through their own axes."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import surfaces
import synthetic
from problems import read_dataset

quick = pytest.mark.quick
SETTINGS = ("--kernel", "gaussian", "--sigma", 2, "--lambda", 1e-6)
REPORT = ("--report", "page.html")
RAISED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
CELL_PIXELS = 3


def read_page():
    """A page is also well-formed XML, which is the stricter test."""
    return ElementTree.parse("page.html").getroot()


def of_class(parent, name):
    return parent.findall(f".//*[@class='{name}']")


def number(text):
    if power := re.fullmatch("10([⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+)", text):
        return 10.0 ** int(power[1].translate(RAISED))
    return float(text.replace("\N{MINUS SIGN}", "-"))


def pixels(figure, axis, values, scale=np.asarray):
    """Where the labels of an axis, and any offset in its title, say that the values belong."""
    ticks = of_class(figure, axis)
    offset = re.search(
        r" ([+\N{MINUS SIGN}]) ([\d.]+)", of_class(figure, "name")["xy".index(axis)].text
    )
    shift = number(offset[1] + offset[2]) if offset else 0
    labels, places = [number(tick.text) for tick in ticks], [float(t.get(axis)) for t in ticks]
    return np.polyval(np.polyfit(scale(labels), places, 1), scale(np.add(values, shift)))


def assert_parity(figure, truth, predicted):
    """Each dot is a pair, each pair is under a dot, and the worst pair is a dot."""
    paths = "".join(path.get("d") for path in of_class(figure, "points"))
    dots = np.array(re.findall(r"M(\S+) (\S+?)h0", paths), dtype=float)
    pairs = np.column_stack([pixels(figure, "x", truth), pixels(figure, "y", predicted)])
    apart = np.abs(dots[:, None] - pairs).max(axis=2)
    errors = np.abs(predicted - truth)
    assert apart.min(axis=1).max() < 0.3
    assert apart.min(axis=0).max() < CELL_PIXELS + 0.3
    assert apart[:, errors.argmax()].min() < 0.3
    mae = of_class(figure, "inset")[0].text.split()[1]
    assert number(mae) == pytest.approx(errors.mean(), rel=0.01)


def write_table(path, count, seed=0, labels=("y",), shift=0):
    x = np.random.default_rng(seed).normal(size=(count, 3))
    columns = {name: (k + 1) * synthetic.toy_function(x) + shift for k, name in enumerate(labels)}
    synthetic.write_csv(path, x, columns)
    return x, columns


def predictions(kernridge, data):
    kernridge.run("predict", "model.h5", data, "-o", "predicted.h5")
    return read_dataset("predicted.h5", "prediction")


@quick
@pytest.mark.parametrize(("ranks", "shift"), [(None, 0), (None, -97000), (3, 0)])
def test_points_and_bars_lie_where_the_numbers_say(kernridge, ranks, shift):
    write_table("train.csv", 40, shift=shift)
    truth = write_table("test.csv", 90, seed=1, shift=shift)[1]["y"]
    call = ("train", "train.csv", "-o", "model.h5", "--test", "test.csv", "--label", "y")
    results = kernridge.json(*call, *SETTINGS, *REPORT, ranks=ranks)
    page, predicted = read_page(), predictions(kernridge, "test.csv").ravel()
    (parity,), (histogram,) = of_class(page, "parity"), of_class(page, "histogram")
    assert_parity(parity, truth, predicted)

    errors, bins = pixels(histogram, "x", predicted - truth), of_class(histogram, "bin")
    for bar in bins:
        count, half = int(bar[0].text), float(bar.get("width")) / 2
        outside = np.abs(errors - float(bar.get("x")) - half) - half
        assert np.sum(outside < -0.3) <= count <= np.sum(outside < 0.3)
        assert float(bar.get("y")) == pytest.approx(pixels(histogram, "y", count), abs=0.3)
    beyond = re.search(r"Beyond the axis: (\d+)", histogram.findtext("figcaption"))
    assert sum(int(bar[0].text) for bar in bins) + (int(beyond[1]) if beyond else 0) == 90

    scalars = {row[0].text: row[1].text for row in of_class(page, "scalars")[0]}
    assert (scalars["kernel"], scalars["test_samples"]) == ("gaussian", "90")
    assert number(scalars["rmse"]) == pytest.approx(results["rmse"], rel=1e-3)


@quick
@pytest.mark.parametrize("ranks", [None, 2])
def test_forces_are_plotted_where_the_data_have_them(kernridge, ranks):
    surfaces.train(kernridge, surfaces.shaken("NH3", 8))
    test = surfaces.shaken("NH3", 7, seed=1)
    energies, forces = surfaces.predict(kernridge, test)
    del test[0].arrays["forces"], test[-1].info["energy"]
    kernridge.run("test", "model.h5", surfaces.write("some.xyz", test), *REPORT, ranks=ranks)
    page = read_page()
    of_energy, of_forces = of_class(page, "parity")
    assert_parity(of_energy, np.array([atoms.info["energy"] for atoms in test[:-1]]), energies[:-1])
    true_forces = np.ravel([atoms.arrays["forces"] for atoms in test[1:]])
    assert_parity(of_forces, true_forces, np.ravel(forces[1:]))
    assert of_class(of_energy, "name")[0].text == "true energy (eV)"
    assert of_class(of_forces, "name")[1].text == "predicted force (eV/Å)"
    assert "by_energy" in [heading.text for heading in page.iter("h2")]


@quick
def test_names_stay_text_and_nothing_is_fetched(kernridge):
    label, data = "<script>alert('x')</script>&amp;", "<img src='x'>.csv"
    write_table(data, 12, labels=[label])
    call = ("train", data, "-o", "model.h5", "--test", data, "--label", label)
    kernridge.run(*call, *SETTINGS, *REPORT)
    page = read_page()
    assert {label, data} <= {cell.text for cell in page.iter("td")}
    assert label in of_class(page, "parity")[0].findtext("h3")
    assert page.find(".//meta[@name='kernridge_format']").get("content") == "1"
    for element in page.iter():
        assert element.tag not in {"script", "img", "image", "link", "iframe", "object"}
        assert not any(re.match("on|src|href", name) for name in element.attrib)
    assert not re.search(r"url\(|@import|http", Path("page.html").read_text())


def test_many_samples_and_labels_make_a_small_page(kernridge):
    labels = [f"y{k}" for k in range(7)]
    write_table("train.csv", 10, labels=labels)
    x, columns = write_table("test.csv", 20000, seed=1, labels=labels)
    columns["y1"][123] = 500
    synthetic.write_csv("test.csv", x, columns)
    options = [word for label in labels for word in ("--label", label)]
    call = ("train", "train.csv", "-o", "model.h5", "--test", "test.csv")
    kernridge.run(*call, *options, *SETTINGS, *REPORT)
    figures = of_class(read_page(), "parity")
    assert len(figures) == 6
    assert Path("page.html").stat().st_size < 500_000
    assert_parity(figures[1], columns["y1"], predictions(kernridge, "test.csv")[:, 1])


@quick
@pytest.mark.parametrize("values", [[2.5], [0, 0, 0], [1e-300, 1e100, -1e100]])
def test_degenerate_labels_give_finite_plots(kernridge, values):
    synthetic.write_csv("train.csv", np.eye(3), {"y": np.zeros(3)})
    synthetic.write_csv("test.csv", np.eye(3)[: len(values)], {"y": values})
    call = ("train", "train.csv", "-o", "model.h5", "--test", "test.csv", "--label", "y")
    kernridge.run(*call, *SETTINGS, *REPORT)
    assert_parity(of_class(read_page(), "parity")[0], np.array(values), np.zeros(len(values)))
    assert not re.search(r"\b(nan|inf)\b", Path("page.html").read_text())


@quick
def test_an_unwritable_page_is_refused(kernridge):
    write_table("data.csv", 12)
    kernridge.run("train", "data.csv", "-o", "model.h5", "--label", "y", *SETTINGS)
    message = kernridge.fails("test", "model.h5", "data.csv", "--report", "absent/page.html")
    assert "its folder does not exist" in message


def assert_line(figure, x, y, x_scale):
    line = figure.find(".//polyline[@class='first']").get("points").split()
    expected = np.column_stack([pixels(figure, "x", x, x_scale), pixels(figure, "y", y, np.log)])
    np.testing.assert_allclose(np.array([p.split(",") for p in line], float), expected, atol=0.5)


def test_cv_plots_each_sample(kernridge):
    write_table("data.csv", 60)
    results = kernridge.json("cv", "data.csv", "--label", "y", *REPORT)
    (parity,) = of_class(read_page(), "parity")
    assert "samples: 60." in parity.findtext("figcaption")
    mae = of_class(parity, "inset")[0].text.split()[1]
    assert number(mae) == pytest.approx(results["mae"], rel=0.01)


def test_scan_marks_its_best_trial(kernridge):
    write_table("data.csv", 60)
    grid = ("--kernel", "gaussian", "--sigmas", "1,2,4", "--lambdas", "1e-6,1e-3")
    results = kernridge.json("scan", "data.csv", "--label", "y", *grid, *REPORT)
    page = read_page()
    assert len(of_class(page, "trial") + of_class(page, "failed")) == len(results["trials"]) >= 6
    (figure,) = (figure for figure in of_class(page, "map") if of_class(figure, "best"))
    star = re.match(r"M(\S+) (\S+?)m", of_class(figure, "best")[0].get("d")).groups()
    best = (
        pixels(figure, "x", results["sigma"], np.log),
        pixels(figure, "y", results["lambda"], np.log),
    )
    np.testing.assert_allclose(np.array(star, float), best, atol=0.5)


def test_curve_is_drawn_against_samples_and_fill_distance(kernridge):
    write_table("data.csv", 300)
    rows = kernridge.json("curve", "data.csv", "--label", "y", *REPORT)["curve"]
    page, errors = read_page(), [row["mae"] for row in rows]
    assert_line(of_class(page, "curve")[0], [row["samples"] for row in rows], errors, np.log)
    inverses = [1 / row["fill_distance"] for row in rows]
    assert_line(of_class(page, "fill")[0], inverses, errors, np.asarray)
