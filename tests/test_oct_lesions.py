"""mivox oct on diseased eyes: fluid, holes, the disc, uncertainty and corrected lines."""

import csv
import functools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from browser import open_report
from PIL import Image, ImageOps
from retinas import (
    BOUNDARIES,
    CONDITIONS,
    KNOWN,
    PHANTOMS,
    SECTORS,
    as_bytes,
    dice,
    eyes,
    phantom,
    ranking,
    read_fluid,
    read_lines,
    real,
    real_pairs,
    segment,
    true_fluid,
)
from scipy import ndimage, stats
from support import mivox, python_package, refused
from test_format_retina import vol_bytes

SEEDS = range(101, 105)
FLAGS = {
    "healthy": "--size 384x496",
    "oedema": "--size 384x496 --averages 2 --condition oedema",
    "too bright": "--size 384x496 --gain 1.8",
    **CONDITIONS,
}
ILM, EZ, OS_RPE, BM = 0, 5, 6, 7


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def read_results(out):
    return SimpleNamespace(
        out=out,
        lines=read_lines(out / "layers.csv"),
        doubts=read_lines(out / "uncertainty.csv"),
        fluid=read_fluid(out),
        summary=json.loads((out / "summary.json").read_text()),
    )


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """The CPU's results for a few eyes with a condition. Errors are in um."""

    @functools.cache
    def find(name):
        folder = tmp_path_factory.mktemp("eyes")
        scan = eyes(folder, FLAGS[name], SEEDS)
        errors = abs(segment(folder, scan, "--device", "cpu") - scan.truth) * scan.um[1]
        return SimpleNamespace(scan=scan, errors=errors, **vars(read_results(folder / "out")))

    return find


@pytest.fixture(scope="module")
def detached(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detached")
    scan = phantom(folder, "--size 128x240x13 --condition detachment", seed=2)
    segment(folder, scan, *KNOWN)
    return SimpleNamespace(scan=scan, **vars(read_results(folder / "out")))


def test_every_device_finds_the_same(tmp_path, found, gpu):
    """In one scan, as a device is slow to start."""
    pixels = [found(name).scan.pixels[:2] for name in FLAGS if "disc" not in name]
    disc = phantom(tmp_path, FLAGS["healthy"] + " --condition disc")
    results = []
    for device in ["cpu", gpu]:
        segment(
            tmp_path, replace(disc, pixels=np.vstack([*pixels, disc.pixels])), "--device", device, "--strict"
        )
        results.append(read_results(tmp_path / "out"))
    assert results[0].summary["hole"] and results[0].summary["disc"] and len(np.unique(results[0].fluid)) == 4
    for name in ["lines", "doubts", "fluid"]:
        assert np.array_equal(*(getattr(result, name) for result in results), equal_nan=True)


@pytest.mark.parametrize("name", FLAGS)
def test_lines_are_close_and_know_how_close(found, name):
    result = found(name)
    assert (np.nanmean(result.errors, axis=(1, 2)) < 12).all()
    assert np.isfinite(result.errors).sum() > 0.95 * np.isfinite(result.scan.truth).sum()
    assert np.array_equal(np.isnan(result.lines), np.isnan(result.doubts))
    assert 0.4 < np.nanmean(result.doubts) * result.scan.um[1] / np.nanmean(result.errors) < 2.5


def test_uncertainty_ranks_lines_by_their_error(found):
    errors = [np.nanmean(found(name).errors, axis=2) for name in FLAGS]
    doubts = [np.nanmean(found(name).doubts, axis=2) * found(name).scan.um[1] for name in FLAGS]
    assert stats.spearmanr(np.ravel(errors), np.ravel(doubts))[0] > 0.6


@pytest.mark.unsanitized
def test_uncertainty_ranks_spoiled_real_scans(tmp_path, test_data):
    spearman, within_two = ranking(real_pairs(tmp_path, test_data))
    assert spearman > 0.6 and within_two > 0.75


@pytest.mark.parametrize(
    ("name", "label", "least"), [("oedema", 1, 0.7), ("detachment", 2, 0.9), ("drusen", 3, 0.65)]
)
def test_each_kind_of_fluid_is_found(tmp_path, found, name, label, least):
    true = true_fluid(tmp_path, FLAGS[name], SEEDS) == label
    assert dice(found(name).fluid == label, true) > least
    bscan, row, column = np.nonzero(true)
    above, below = {1: (ILM, EZ), 2: (EZ, OS_RPE), 3: (OS_RPE, BM)}[label]
    lines = found(name).lines[:, bscan, column]
    assert np.mean((lines[above] < row + 0.5) & (row + 0.5 < lines[below])) > 0.8


@pytest.mark.parametrize("name", ["healthy", "too bright", "traction", "disc, unaveraged"])
def test_a_dry_eye_has_no_fluid_and_no_hole(found, name):
    assert not found(name).fluid.any() and found(name).summary["hole"] is None
    assert (found(name).summary["disc"] is None) == ("disc" not in name)


@pytest.mark.parametrize("name", ["traction", "too bright"])
def test_the_whole_thickness_is_not_misled(found, name):
    assert np.nanmean(found(name).errors[ILM]) < 4 and np.nanmean(found(name).errors[BM]) < 10


@pytest.mark.parametrize(
    ("name", "key", "crossing"), [("hole", "hole", BM), ("disc, unaveraged", "disc", ILM)]
)
def test_an_opening_has_no_lines_and_is_measured(found, name, key, crossing):
    result = found(name)
    opening = np.isnan(result.scan.truth[EZ])
    assert dice(np.isnan(result.lines[1:OS_RPE]).all(axis=0), opening) > 0.9
    assert np.isfinite(result.lines[crossing][opening]).mean() > 0.9
    assert result.summary[key]["width_um"] == pytest.approx(
        opening.sum(axis=1).max() * result.scan.um[0], abs=100
    )


def test_a_cup_at_the_end_of_a_scan_is_no_retina(tmp_path, found):
    """Its bright floor, under clear vitreous, looks like the epithelium under nuclei."""
    scan = found("healthy").scan
    z, y, x = np.indices(scan.pixels.shape)
    sunk = np.clip((x - 310) / 40, 0, 1) * 400 / scan.um[1]
    below = y - scan.truth[EZ][:, None] - sunk
    cup = np.where(below < 0, scan.pixels[z, y % 60, x], as_bytes(210 * np.exp(-abs(below) / 25)))
    pixels = np.where(x >= 325, cup, scan.pixels[z, np.maximum(y - sunk.astype(int), 0), x])
    lines = segment(tmp_path, replace(scan, pixels=pixels))
    assert np.isnan(lines[1:, :, 330:]).all() and np.isfinite(lines[..., :305]).all()
    assert read_results(tmp_path / "out").summary["hole"] is None and not read_fluid(tmp_path / "out").any()


@pytest.mark.parametrize(
    ("flags", "top", "bottom"),
    [("--tilt 14 --padding white", 0, 496), ("--tilt 10", 170, 496), ("--tilt 10", 0, 330)],
)
def test_nothing_is_found_where_the_retina_has_left_the_picture(tmp_path, flags, top, bottom):
    scan = eyes(tmp_path, f"--size 512x496 --averages 3 {flags}", range(111, 121))
    lines = segment(tmp_path, replace(scan, pixels=scan.pixels[:, top:bottom]))
    assert read_results(tmp_path / "out").summary["disc"] is None
    errors = abs(lines + top - scan.truth)[[ILM, BM]] * scan.um[1]
    assert np.nanmax(errors) < 40 and np.isfinite(errors).mean() > 0.4


def test_a_retina_that_is_lost_in_the_noise_has_no_cysts(tmp_path):
    scan = eyes(tmp_path, "--size 384x496 --averages 2 --tilt 12", SEEDS)
    y, random = np.arange(496)[:, None], np.random.default_rng(1)
    inner = (y > scan.truth[ILM][:, None]) & (y < scan.truth[EZ][:, None])
    lost = inner & (random.random(inner.shape) > 0.18)
    segment(tmp_path, replace(scan, pixels=np.where(lost, scan.pixels[:, y[:, 0] % 50], scan.pixels)))
    assert not (read_fluid(tmp_path / "out") == 1).any()


def test_the_cuff_of_a_hole_is_under_the_retina(tmp_path, found):
    true = true_fluid(tmp_path, FLAGS["hole"], SEEDS) == 2
    assert dice(found("hole").fluid == 2, true) > 0.75 and np.mean(found("hole").fluid[true] == 1) < 0.02


def test_fluid_that_runs_off_the_scan_lies_below_ez(tmp_path, found):
    scan = found("detachment").scan
    true = true_fluid(tmp_path, FLAGS["detachment"], SEEDS)[..., :200] == 2
    lines = segment(tmp_path, replace(scan, pixels=scan.pixels[..., :200]))
    bscan, row, column = np.nonzero(true)
    assert np.mean(lines[EZ, bscan, column] < row + 0.5) > 0.95


def test_ez_is_less_sure_where_fluid_is_a_close_call(tmp_path, found):
    clear = found("detachment")
    true = true_fluid(tmp_path, FLAGS["detachment"], SEEDS) == 2
    segment(tmp_path, replace(clear.scan, pixels=as_bytes(clear.scan.pixels + 40 * true)))
    cloudy = read_results(tmp_path / "out")
    before, after = (np.nanmean(each.doubts[EZ], axis=1, where=true.any(axis=1)) for each in (clear, cloudy))
    assert (after > before).all() and (after > 1.2 * before).any()


def test_a_saturated_scan_is_refused_as_such(tmp_path):
    refused(
        "oct",
        *phantom(tmp_path, "--size 256x400 --gain 5").save(tmp_path),
        tmp_path / "out",
        saying="too bright",
    )


def test_a_line_that_saturation_hides_is_left_out(tmp_path, found):
    scan = found("healthy").scan
    scan = replace(scan, pixels=as_bytes(scan.pixels * 2.2))
    lines = segment(tmp_path, scan)
    bscan, column = np.indices(scan.truth[BM].shape)
    grey = ndimage.uniform_filter(scan.pixels, (1, 4, 51))
    choroid = grey[bscan, scan.truth[BM].astype(int) + 3, column]
    assert (choroid > 248).any() and np.isnan(lines[BM][choroid > 248]).all()
    assert np.isfinite(lines[BM][choroid < 215]).mean() > 0.95


@pytest.mark.unsanitized
@pytest.mark.parametrize(("gain", "covered", "most_um"), [(1.6, 0.85, 10), (2, 0.35, 14), (2.5, 0.15, 20)])
def test_glare_does_not_lead_to_the_sclera(tmp_path, test_data, gain, covered, most_um):
    scan = real(test_data, "volume")
    usual = segment(tmp_path, scan)
    lines = segment(tmp_path, replace(scan, pixels=as_bytes(scan.pixels * float(gain))))
    gained = (lines[BM] - lines[ILM] - usual[BM] + usual[ILM]) * scan.um[1]
    assert np.isfinite(gained).mean() > covered and np.nanmean(abs(gained)) < most_um
    assert not read_fluid(tmp_path / "out").any()


@pytest.mark.parametrize(("size", "border"), [((300, 110), 2), ((220, 70), 9), ((420, 180), 0)])
def test_a_small_screenshot_needs_no_spacing(tmp_path, found, size, border):
    scan = found("healthy").scan
    picture = Image.fromarray(scan.pixels[0, 120:380]).resize(size, Image.LANCZOS)
    ImageOps.expand(picture, border, 230).save(tmp_path / "shot.jpg")
    mivox("oct", tmp_path / "shot.jpg", tmp_path / "out")
    columns = np.arange(10, size[0] - 10)
    true = (scan.truth[:, 0, columns * 384 // size[0]] - 120) * size[1] / 260 + border
    assert (
        abs(read_lines(tmp_path / "out/layers.csv")[:, 0, columns + border] - true).mean(axis=1) < 1.5
    ).all()


def test_the_inner_layers_end_in_the_pit(tmp_path):
    scan = eyes(tmp_path, PHANTOMS["unaveraged, 30 by 2 um"], SEEDS)
    errors = abs(segment(tmp_path, scan) - scan.truth)[1:EZ, :, 90:110] * scan.um[1]
    assert (errors.mean(axis=(1, 2)) < 10).all()  # lines that stay level are 40 um off


def test_a_hole_is_left_out_of_the_means(tmp_path):
    scan = phantom(tmp_path, "--size 192x240x61 --condition hole", seed=101)
    scan = replace(scan, pixels=scan.pixels[24:37], truth=scan.truth[:, 24:37])
    segment(tmp_path, scan, *KNOWN)
    summary, total = read_results(tmp_path / "out").summary, (scan.truth[BM] - scan.truth[ILM]) * scan.um[1]
    z, x = np.indices(total.shape)
    central = np.hypot((x - 95.5) * scan.um[0], (z - 6) * scan.um[2]) < 500
    assert summary["layers"]["total"]["etdrs_um"]["C0"] == pytest.approx(np.nanmean(total[central]), rel=0.06)
    assert summary["layers"]["total"]["centre_um"] is None
    assert summary["hole"]["area_mm2"] == pytest.approx(
        np.isnan(total).sum() * scan.um[0] * scan.um[2] / 1e6, rel=0.3
    )


def test_fluid_and_uncertainty_are_in_the_sectors_and_the_cohort(tmp_path, detached):
    table = {row["fluid"]: row for row in rows(detached.out / "etdrs_fluid.csv")}["subretinal"]
    volume = (detached.fluid == 2).sum() * np.prod(detached.scan.um) / 1e9
    assert volume > 0.05 and float(table["scan"]) == pytest.approx(volume, abs=1e-4)
    assert sum(float(table[name]) for name in SECTORS) == pytest.approx(volume, rel=0.03)
    mivox("oct", *detached.scan.save(tmp_path), "--out", tmp_path / "all", *KNOWN)
    (row,) = rows(tmp_path / "all" / "cohort.csv")
    assert [row[f"subretinal_{name}"] for name in SECTORS] == [table[name] for name in SECTORS]
    assert row["total_C0_uncertainty"] == rows(detached.out / "etdrs_uncertainty.csv")[-1]["C0"] != ""


def test_unchanged_lines_give_the_same_results(tmp_path, detached):
    segment(tmp_path, detached.scan, *KNOWN, "--layers", detached.out / "layers.csv")
    for path in [*detached.out.glob("*.csv"), *detached.out.glob("*.nii.gz"), detached.out / "report.html"]:
        assert (tmp_path / "out" / path.name).read_bytes() == path.read_bytes(), path.name


def test_corrected_lines_go_into_every_result(tmp_path, detached):
    raised = detached.lines[ILM] - 2
    cells = (f"{z};{x};{depth:.2f}" for (z, x), depth in np.ndenumerate(raised))
    (tmp_path / "mine.csv").write_text("\r\n".join(["bscan;column;ILM", *cells]))
    centre = ",".join(map(str, detached.summary["centre"]))
    lines = segment(tmp_path, detached.scan, *KNOWN, "--centre", centre, "--layers", tmp_path / "mine.csv")
    assert np.allclose(lines[ILM], raised) and np.array_equal(lines[1:], detached.lines[1:])
    result = read_results(tmp_path / "out")
    assert np.isnan(result.doubts[ILM]).all() and result.summary["corrected_depths"] == raised.size
    before, after = (each.summary["layers"]["total"]["etdrs_um"]["N1"] for each in (detached, result))
    assert after - before == pytest.approx(2 * detached.scan.um[1], abs=0.01)


def test_the_scanners_lines_can_be_taken(tmp_path):
    scan = phantom(tmp_path, "--size 96x240x3")
    (tmp_path / "a.vol").write_bytes(vol_bytes(scan))
    mivox("oct", tmp_path / "a.vol", tmp_path / "out", "--layers", "scanner")
    assert (tmp_path / "out/layers.csv").read_text() == (tmp_path / "out/scanner_layers.csv").read_text()


def test_python_takes_corrected_lines_and_gives_fluid(detached):
    package, spacing = python_package(), np.divide(detached.scan.um[::-1], 1000)
    retina = package.oct(detached.scan.pixels, spacing=spacing, layers={"BM": detached.lines[BM] + 1})
    assert np.allclose(retina.boundaries["BM"], detached.lines[BM] + 1) and not retina.gaps.any()
    assert np.allclose(retina.uncertainty["EZ"], detached.doubts[EZ])
    assert np.array_equal(np.asarray(retina.fluid) == 2, detached.fluid == 2)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("bscan,column,ILM\n13,0,5", "outside the scan"),
        ("bscan,column,ILM\n0,0,5\n0,0,6", "twice"),
        ("bscan,column,ILM\n0,0,900", "depths are in pixels"),
        ("bscan,column,ILM,BM\n0,0,90,50", "lies above"),
        ("bscan,column,ILM\n0,0,", "no depth"),
    ],
)
def test_wrong_corrections_are_refused(tmp_path, detached, text, saying):
    (tmp_path / "mine.csv").write_text(text)
    refused(
        "oct",
        *detached.scan.save(tmp_path),
        tmp_path / "out",
        "--layers",
        tmp_path / "mine.csv",
        saying=saying,
    )


def test_the_report_leads_with_bscans_whose_lines_can_be_hidden(detached):
    painted = """(c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data)
        (document.querySelector('.frames canvas')).filter((value, i) => i % 4 == 3 && value).length"""
    with open_report(detached.out / "report.html") as page:
        assert (
            page.count("img") == 13 + 11
            and page.evaluate("document.querySelector('figure').className") == "frames"
        )
        assert "En face" in page.text() and "quality" not in page.text().lower()
        assert page.text(".frames figcaption").startswith("B-scan 6,")
        assert page.scroll_frames(2).startswith("B-scan 8,")
        assert f"{detached.summary['layers']['total']['etdrs_um']['C0']:.0f} µm ±" in page.text(".facts")
        page.scroll_frames(-2)
        counts = [page.evaluate(painted)]
        for names in [["doubt"], BOUNDARIES, ["fluid0", "fluid1", "fluid2"]]:
            page.evaluate(f"{names}.forEach(name => document.querySelector(`[name=${{name}}]`).click())")
            counts.append(page.evaluate(painted))
        assert counts[0] > counts[1] > counts[2] > counts[3] == 0
