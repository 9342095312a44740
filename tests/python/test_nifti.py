"""NIfTI stacks, masks and maps, against nibabel."""

import gzip
import pickle
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from line_fits import TIMES, assert_reads_as, fit_by_command, fit_lines, masked, stack_of

import kernfit

nib = pytest.importorskip("nibabel")
pytestmark = pytest.mark.usefixtures("command")

GRID = (5, 4, 3)
OBLIQUE = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1, 0.2, -0.15) @ np.diag([-2, 2.5, 4]), [90, -120, 31])
MASK = np.random.default_rng(2).random(GRID) < 0.6
MAPS = ["cost", "iterations", "status", "stderr_a", "stderr_b", "value_a", "value_b"]


def save(name, array, affine=OBLIQUE, kind=nib.Nifti1Image, order="<"):
    array = array.astype(np.uint8) if array.dtype == bool else array
    nib.save(kind(array, affine, kind.header_class(endianness=order), dtype=array.dtype), name)
    return name


def patch(name, offset, layout, *values):
    data = bytearray(Path(name).read_bytes())
    struct.pack_into(layout, data, offset, *values)
    Path(name).write_bytes(data)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_every_type_is_read_in_both_byte_orders(dtype, kind):
    stack = stack_of(GRID, dtype)
    assert_reads_as(save("little.nii", stack, kind=kind), stack)
    assert_reads_as(save("big.nii.gz", stack, kind=kind, order=">"), stack)


@pytest.mark.filterwarnings("ignore:Using large vector Freesurfer hack")
def test_a_surface_of_more_vertices_than_the_header_can_count():
    stack = stack_of((40_000, 1, 1), "i2")
    assert_reads_as(save("surface.nii", stack), stack)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
@pytest.mark.parametrize(("slope", "intercept"), [(0.25, -7), (-3, 0), (1, 1000), (0, 5), (np.nan, np.nan)])
def test_the_scaling_is_applied(dtype, slope, intercept):
    patch(save("scan.nii", stack_of(GRID, dtype)), 112, "<ff", slope, intercept)
    assert_reads_as("scan.nii", nib.load("scan.nii").get_fdata())


def test_a_large_intercept_loses_no_steps():
    patch(save("scan.nii", stack_of(GRID, "i2")), 112, "<ff", 1e-4, 1e7)
    assert_reads_as("scan.nii", nib.load("scan.nii").get_fdata())


def test_a_nan_stays_a_missing_sample():
    stack = stack_of(GRID)
    stack[1, 2, 0, 3] = np.nan
    assert_reads_as(save("scan.nii.gz", stack), stack)


def test_an_extension_and_spare_axes_are_passed_over():
    stack = stack_of(GRID)
    image = nib.Nifti1Image(stack[:, :, :, None, :], OBLIQUE)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"a remark" * 9))
    nib.save(image, "vectors.nii")
    assert_reads_as("vectors.nii", stack)
    assert_reads_as(save("trailing.nii", stack[..., None]), stack)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("ending", [".nii", ".nii.gz"])
@pytest.mark.parametrize("codes", [(1, 0), (0, 2), (1, 4), (0, 0)])
def test_the_maps_have_the_geometry_of_the_stack(command, kind, ending, codes):
    image = kind(stack_of(GRID, "i2"), None)
    image.set_qform(OBLIQUE, codes[0])
    image.set_sform(OBLIQUE + np.eye(4, k=1) * 0.3, codes[1])
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_slope_inter(2, 1)
    nib.save(image, "scan.nii.gz")
    fit_by_command(command, "scan.nii.gz", "-o", "maps" + ending)
    fit_by_command(command, "scan.nii.gz", "-o", "all.npz")

    assert sorted(map(str, Path().glob("maps*"))) == [f"maps_{name}{ending}" for name in MAPS]
    stack = nib.load("scan.nii.gz").header
    for name, expected in np.load("all.npz").items():
        saved = nib.load(f"maps_{name}{ending}")
        assert type(saved) is kind
        np.testing.assert_array_equal(np.asarray(saved.dataobj), expected, strict=True)
        np.testing.assert_equal(saved.header.get_qform(coded=True), stack.get_qform(coded=True))
        np.testing.assert_equal(saved.header.get_sform(coded=True), stack.get_sform(coded=True))
        assert saved.header.get_zooms() == stack.get_zooms()[:3]
        assert saved.header.get_xyzt_units()[0] == "mm"


def test_python_saves_maps_even_after_pickling():
    maps = pickle.loads(pickle.dumps(fit_lines(Path(save("scan.nii", stack_of(GRID))))))
    assert sorted(maps.save("maps.nii.gz")) == [Path(f"maps_{name}.nii.gz") for name in MAPS]
    saved = nib.load("maps_value_b.nii.gz")
    np.testing.assert_array_equal(saved.get_fdata(), maps.params["b"])
    np.testing.assert_array_equal(saved.affine, nib.load("scan.nii").affine)
    maps.save("maps.npz")
    np.testing.assert_array_equal(np.load("maps.npz")["stderr_a"], maps.stderr["a"])
    with pytest.raises(kernfit.OptionError, match="to_frame"):
        maps.save("maps.csv")


def test_maps_too_long_for_the_first_version_take_the_second():
    maps = fit_lines(stack_of((33000,)))
    maps.save("maps.nii")
    np.testing.assert_array_equal(nib.load("maps_cost.nii").get_fdata(), maps.cost)


@pytest.mark.parametrize("shape", [GRID, (*GRID, 1)])
def test_a_volume_masks_a_series(shape):
    maps = fit_lines(save("scan.nii", stack_of(GRID)), mask=save("mask.nii.gz", MASK.reshape(shape)))
    np.testing.assert_array_equal(masked(maps), ~MASK)


@pytest.mark.parametrize(("grid", "mask_shape"), [((5, 4, 1), (5, 4)), ((5, 4), (5, 4, 1))])
def test_a_slice_has_two_or_three_axes(grid, mask_shape):
    maps = fit_lines(save("scan.nii", stack_of(grid)), mask=save("mask.nii", MASK[..., 0].reshape(mask_shape)))
    np.testing.assert_array_equal(masked(maps), ~MASK[..., 0].reshape(grid))


@pytest.mark.parametrize("turn", [[[0, -1], [1, 1], [2, 1]], [[2, 1], [0, -1], [1, -1]]])
def test_a_mask_and_sigmas_in_another_orientation_are_turned(command, turn):
    stack, sigmas = stack_of(GRID), 1 + stack_of(GRID, "u1")[::-1].astype(float)
    for name, array in (("mask.nii", MASK), ("sigmas.nii.gz", sigmas)):
        nib.save(nib.load(save("plain.nii", array)).as_reoriented(np.array(turn)), name)
    with pytest.warns(UserWarning, match="turned its axes"):
        maps = fit_lines(save("scan.nii", stack), mask="mask.nii", sigma="sigmas.nii.gz")
    expected = fit_lines(stack, mask=MASK, sigma=sigmas)
    np.testing.assert_array_equal(maps.cost, expected.cost)
    fit_by_command(command, "scan.nii", "--mask", "mask.nii", "--sigma", "sigmas.nii.gz", "-o", "maps.npz")
    np.testing.assert_allclose(np.load("maps.npz")["cost"], expected.cost, rtol=1e-3)


@pytest.mark.parametrize("affine", [np.eye(4), OBLIQUE + np.eye(4, k=3), OBLIQUE @ np.diag([1, 1.1, 1, 1])])
def test_a_mask_that_lies_elsewhere_is_refused(affine):
    with pytest.raises(kernfit.InputError, match=r"mask.nii .* does not lie on the grid of scan.nii"):
        fit_lines(save("scan.nii", stack_of(GRID)), mask=save("mask.nii", MASK, affine))


def test_a_mask_may_have_a_qform_alone_or_no_orientation():
    save("scan.nii", stack_of(GRID))
    image = nib.Nifti1Image(MASK.astype("u1"), None)
    nib.save(image, "nowhere.nii")
    with pytest.warns(UserWarning, match="matched by index"):
        np.testing.assert_array_equal(masked(fit_lines("scan.nii", mask="nowhere.nii")), ~MASK)
    image.set_qform(OBLIQUE, 1)
    nib.save(image, "qform.nii")
    np.testing.assert_array_equal(masked(fit_lines("scan.nii", mask="qform.nii")), ~MASK)
    np.testing.assert_array_equal(masked(fit_lines(stack_of(GRID), mask="qform.nii")), ~MASK)


def test_a_file_that_cannot_be_used_says_why_and_prints_nothing(capfd):
    whole = Path(save("scan.nii", stack_of(GRID))).read_bytes()
    Path("short.nii").write_bytes(whole[:-1])
    Path("header.nii").write_bytes(whole[:200])
    Path("short.nii.gz").write_bytes(gzip.compress(whole)[:-30])
    patch("scan.nii", 42, "<h", -5)
    causes = {
        "short.nii": "cut short",
        "header.nii": "cut short",
        "short.nii.gz": "cut short",
        "scan.nii": "dimensions",
        save("complex.nii", stack_of(GRID).astype(np.complex64)): "complex64",
        save("pair.hdr", stack_of(GRID), kind=nib.Nifti1Pair): "pair of files",
        save("volume.nii", MASK): "last dimension",
    }
    for name, cause in causes.items():
        with pytest.raises(kernfit.InputError, match=cause):
            fit_lines(name)
    assert capfd.readouterr() == ("", "")


def test_a_map_never_replaces_an_input(command):
    before = Path(save("run_status.nii", MASK)).read_bytes()
    with pytest.raises(subprocess.CalledProcessError) as failure:
        fit_by_command(command, save("run_echoes.nii", stack_of(GRID)), "--mask", "run_status.nii", "-o", "run.nii")
    assert "over run_status.nii" in failure.value.stderr
    assert Path("run_status.nii").read_bytes() == before
    fit_by_command(command, "run_echoes.nii", "-o", "run.nii")


def test_no_map_is_written_unless_all_are():
    Path("maps_status.nii").mkdir()
    with pytest.raises(kernfit.InputError, match=r"maps_status\.nii"):
        fit_lines(stack_of(GRID)).save("maps.nii")
    assert list(Path().iterdir()) == [Path("maps_status.nii")]


def test_names_from_cells_become_distinct_files_in_the_folder():
    runs = ["x/../y", "x .. y", "é" * 200] * 2
    maps = kernfit.fit_curves("y ~ a[run]", TIMES | {"run": runs}, stack_of(GRID), device="cpu")
    paths = maps.save("maps.nii")
    assert sorted(paths) == sorted(Path().iterdir())
    for path, values in zip(paths[::2], maps.params.values(), strict=False):
        np.testing.assert_array_equal(nib.load(path).get_fdata(), values)


def test_a_plot_of_maps_keeps_the_voxels_shape():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    maps = fit_lines(save("scan.nii", stack_of((6, 4, 1), "f4"), np.diag([1, 3, 5, 1])))
    ax = maps.plot(ax=figure.add_subplot(), only="a")
    assert ax.get_box_aspect() == pytest.approx(6 / 12, abs=0.01)
