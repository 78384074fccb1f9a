import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from motorloop.errors import InputError
from motorloop.recordings import read, read_all, table

HEADER = "Time[s],COPx[cm],COPy[cm]"
BODY = "0.00,1.5,0.2\n0.01,-0.5,0.4\n0.02,0.25,0.1\n0.03,1.0,0.3\n"
CLEAN = f"{HEADER}\n{BODY}"
UNTIMED = "Note,COPx[cm]\na,1.5\nb,-0.5\nc,0.25\nd,1.0\n"
METRES = [0.015, -0.005, 0.0025, 0.01]


@pytest.fixture
def save(tmp_path):
    def save(content, name="trial.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def headed(header):
    return f"{header}\n{BODY}"


def timed(stamps, label="Time[s]"):
    return f"{label},COPx[cm]\n" + "".join(f"{t},{i % 2}\n" for i, t in enumerate(stamps))


def assert_clean(recording):
    assert_allclose(recording.cop, [METRES])
    assert_allclose(recording.time, [0, 0.01, 0.02, 0.03])


def test_result_is_labelled_and_follows_the_axis(save):
    recording = read(save(CLEAN), ap="Y")
    assert recording.cop.dims == ("trial", "time")
    assert (recording.cop.units, recording.time.units) == ("m", "s")
    assert recording.file.item() == "trial.csv"
    assert_allclose(recording.cop, [[0.002, 0.004, 0.001, 0.003]])


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": headed("Time (s),COP x (cm),COP y (cm)").replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "latin-1 title": f"Jürgen\n{CLEAN}".encode("latin-1"),
    "upper case": CLEAN.upper(),
    "snake case": headed("time_s,cop_x_cm,cop_y_cm"),
    "words": headed("Time (seconds),Centre of pressure X in centimetres,Other"),
    "full-width brackets": headed("Time（s）,COPx（cm）,COPy（cm）"),
    "unit row": headed("Time,COPx,COPy\ns,cm,cm"),
    "title": f"Trial 1: COPx, eyes open\nColumn,COPx\n\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n \n"),
    "comments": f"# {HEADER}\n#\n# eyes open\n{BODY}# end",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "fault in another column": CLEAN.replace("0.4", "n/a"),
    "subject called Max": f"Name,{HEADER}\n" + re.sub(r"(?m)^0", "Max,0", BODY),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_ways_of_saving_give_the_same_result(save, content):
    assert_clean(read(save(content), ap="x"))


@pytest.mark.parametrize("content", [CLEAN, UNTIMED, headed("Time,COPx,COPy")])
def test_options_supply_what_the_header_lacks(save, content):
    assert_clean(read(save(content), ap="x", unit="CM", rate=100))


@pytest.mark.parametrize(
    ("stamps", "label", "rate"),
    [
        ((np.arange(200) / 60).round(3), "Time[s]", 60),
        ((np.arange(200) / 59.94).round(6), "Time[s]", 59.94),
        (5000 + 8 * np.arange(200), "Time[ms]", 125),
    ],
)
def test_rate_follows_from_rounded_times(save, stamps, label, rate):
    assert_allclose(read(save(timed(stamps, label)), ap="x").time, np.arange(200) / rate, 1e-6)


REFUSED = [
    ("", {}, "is empty"),
    (CLEAN.encode("utf-16"), {}, "UTF-16"),
    (BODY, {}, "no header"),
    (HEADER, {}, "fewer than two rows"),
    (CLEAN + CLEAN, {}, "line 6 repeats the header"),
    (CLEAN, {"ap": "z"}, "no centre of pressure along z"),
    (headed("Time[s],COPx[cm],COPx[cm]"), {}, "several columns along x"),
    (headed("Time[s],COPx,COPy"), {}, "'COPx' has no unit"),
    (headed("Time[s],COPx[V],COPy"), {}, "is in 'V'"),
    (headed(f"{HEADER}\ns,mm,mm"), {}, "has the unit 'mm' below it"),
    (CLEAN, {"unit": "mm"}, "is in cm, but --unit is mm"),
    (CLEAN.replace("cm", "m"), {}, "more than the 0.5 m"),
    ("Time[s],COPx[mm]\n0,0.01\n0.01,0.02", {}, "standard deviation of 0.005 mm"),
    ("Time[s],COPx[mm]\n0,3\n0.01,3", {}, "constant at 3"),
    (CLEAN.replace("-0.5", ""), {}, "line 3: 'COPx[cm]' is empty"),
    (CLEAN.replace("-0.5", "NaN"), {}, "line 3: 'COPx[cm]' is 'NaN'"),
    (CLEAN.replace("0.00", "#DIV/0!"), {}, "line 2: 'Time[s]' is '#DIV/0!'"),
    ("COPx[cm]\n1\n2\n#N/A", {"rate": 100}, "line 4: 'COPx[cm]' is '#N/A'"),
    (CLEAN.replace("-0.5", '"1,200.5"'), {}, "line 3: 'COPx[cm]' mixes commas and points"),
    (CLEAN.replace(".", ","), {}, "line 2 has 6 cell(s)"),
    (CLEAN.replace("-0.5,", ""), {}, "line 3 has 2 cell(s)"),
    (CLEAN.replace("0.4", '"two\nlines"'), {}, "line 3: a quotation mark is not closed"),
    (UNTIMED + "Mean,0.56", {"rate": 100}, "line 6 is a summary"),
    ("Fz;COPx[cm]\n700;0\n0,0;0\n700;1", {"rate": 100}, "line 3: the force and the centre"),
    (UNTIMED, {}, "no time column"),
    (UNTIMED.replace("b,-0.5", ","), {"rate": 100}, "line 3 has no values"),
    (timed([1, 2, 3, 5, 6], "Frame"), {"rate": 100}, "line 5: 'Frame' goes from 3 to 5"),
    (timed([0, 10, 20, 40, 50], "Time[ms]"), {}, "line 5: 'Time[ms]' goes from 20 to 40"),
    (timed([0, 0.01, 0.01, 0.02]), {}, "Times must increase"),
    (timed([990, '"1,000"'], "Time[ms]"), {}, "no thousands separator"),
    (timed([0, 10, 20]), {}, "a rate of 0.1 Hz"),
    (timed([0, 1, 2], "Time[min]"), {}, "is in 'min'"),
    (timed([0, 0.01, 0.02], "Time"), {}, "'Time' has no unit"),
    (CLEAN, {"rate": 50}, "--rate is 50 Hz, but 'Time[s]' in s gives 100 Hz"),
]


@pytest.mark.parametrize(("content", "options", "cause"), REFUSED, ids=[r[2] for r in REFUSED])
def test_refusal_names_the_file_and_the_cause(save, content, options, cause):
    with pytest.raises(InputError, match=rf"trial\.csv: .*{re.escape(cause)}"):
        read(save(content), **{"ap": "x", **options})


def test_oversized_file_is_refused(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="above the limit"):
        read(save(CLEAN), ap="x")


@given(
    counts=st.lists(st.integers(-300, 300), max_size=40),
    unit=st.sampled_from([("m", 1), ("cm", 0.01), ("mm", 0.001), ("in", 0.0254)]),
    rate=st.integers(10, 2000),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    order=st.permutations(range(3)),
)
def test_written_sway_is_read_back(tmp_path_factory, counts, unit, rate, marks, order):
    (symbol, scale), (separator, decimal) = unit, marks
    cop = np.array([-100, 100, *counts]) * 1e-4
    rows = [("Time[s]", f"COPx[{symbol}]", "Fz[N]")]
    rows += [(f"{i / rate:.9f}", f"{x / scale:.9f}", "700.5") for i, x in enumerate(cop)]
    text = "\n".join(separator.join(row[i] for i in order) for row in rows)
    path = tmp_path_factory.mktemp("sway") / "trial.txt"
    path.write_text(text.replace(".", decimal))
    recording = read(path, ap="x")
    assert_allclose(recording.cop, [cop], atol=1e-9)
    assert_allclose(recording.time, np.arange(len(cop)) / rate, atol=1e-8)


def test_read_all_takes_each_file_once_and_carries_on(save, tmp_path):
    good, bad = save(CLEAN, "c.CSV"), save("", "b.csv")
    for name in ("a.txt", "README.txt", ".hidden", "plot.png"):
        save(CLEAN, name)
    recordings, failures = read_all([tmp_path, good], ap="x")
    assert [recording.file.item() for recording in recordings] == ["a.txt", "c.CSV"]
    assert failures == {str(bad): "is empty. Export it again."}


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["."], {"ap": "front"}, "Unknown front-back axis"),
        (["."], {"unit": "ft"}, "Unknown unit"),
        (["."], {"rate": float("nan")}, "--rate is nan"),
        (["."], {}, "holds no recordings"),
        (["absent.csv"], {}, "Check the path"),
        ([], {}, "No recordings were given"),
    ],
)
def test_read_all_raises_for_bad_options_and_paths(tmp_path, names, options, cause):
    with pytest.raises(InputError, match=cause):
        read_all([tmp_path / name for name in names], **{"ap": "x", **options})


@pytest.mark.parametrize(
    ("folder", "count", "column", "unit", "scale"),
    [("bds", 60, 7, None, 0.01), ("pds", 2, 16, "m", 1)],
)
def test_public_trials_match_a_plain_parse(shared, folder, count, column, unit, scale):
    rate = 100 if unit else None
    recordings, failures = read_all(shared / "data" / folder, ap="x", unit=unit, rate=rate)
    assert (len(recordings), failures) == (count, {})
    for recording in recordings:
        path = shared / "data" / folder / recording.file.item()
        time, cop = np.loadtxt(path, skiprows=1, usecols=(0, column), unpack=True)
        assert_allclose(recording.cop[0], cop * scale, rtol=1e-13)
        assert_allclose(recording.time, time - time[0], atol=1e-12)


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        *((folder, "no header") for folder in ("amti", "bmc", "motive", "reaches")),
        ("kistler", "no header|is binary"),
        ("c3d", "is binary"),
        ("pds", "has no unit"),
        ("wii", "line 5902 repeats the header"),
    ],
)
def test_other_public_files_are_refused(shared, folder, cause):
    recordings, failures = read_all(shared / "data" / folder, ap="x")
    assert not recordings
    assert all(re.search(cause, message) for message in failures.values())
