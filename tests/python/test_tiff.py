"""TIFF stacks, masks and maps, against tifffile. Pillow writes what tifffile cannot pack."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest
from line_fits import SAMPLES, assert_reads_as, fit_by_command, fit_lines, masked, stack_of
from PIL import Image

import kernfit

nib = pytest.importorskip("nibabel")
tifffile = pytest.importorskip("tifffile")
pytestmark = pytest.mark.usefixtures("command")

# Neither is a multiple of a tile or a byte.
PAGE = (19, 37)
MASK = np.random.default_rng(2).random(PAGE) < 0.6


def save(stack, name="stack.tif", **options):
    tifffile.imwrite(name, np.moveaxis(stack, -1, 0), **({"photometric": "minisblack"} | options))
    return name


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 4, "metadata": None},
        {"tile": (16, 16), "compression": "zlib", "byteorder": ">"},
        {"bigtiff": True, "compression": "zlib", "rowsperstrip": 7},
    ],
)
def test_every_type_is_read_in_strips_and_tiles(dtype, options):
    stack = stack_of(PAGE, dtype)
    assert_reads_as(save(stack, **options), stack)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits"])
def test_pages_from_pillow_are_read(dtype, compression):
    stack = stack_of(PAGE, dtype)
    first, *others = (Image.fromarray(stack[..., at]) for at in range(SAMPLES))
    first.save("stack.tif", save_all=True, append_images=others, compression=compression)
    assert_reads_as("stack.tif", stack)


def test_a_predictor_is_undone():
    stack = stack_of(PAGE, "u2")
    assert_reads_as(save(stack, compression="zlib", predictor=True), stack)


@pytest.mark.parametrize("options", [{"imagej": True, "byteorder": ">"}, {}])
@pytest.mark.parametrize("truncate", [False, True])
def test_a_stack_may_list_only_its_first_page(options, truncate):
    stack = stack_of(PAGE, "u2")
    assert_reads_as(save(stack, truncate=truncate, **options), stack)


@pytest.mark.parametrize(
    ("options", "axes"), [({"imagej": True}, "TZYX"), ({"ome": True}, "TZYX"), ({"ome": True}, "ZTYX"), ({}, "ZTYX")]
)
def test_a_curve_of_a_hyperstack_runs_through_time(options, axes):
    stack, mask = stack_of((2, *PAGE)), np.stack([MASK, ~MASK])
    pages = np.moveaxis(stack, -1, axes.index("T"))
    tifffile.imwrite("stack.tif", pages, metadata={"axes": axes}, photometric="minisblack", **options)
    tifffile.imwrite("mask.tif", mask.astype("u1"))
    with pytest.warns(UserWarning, match="laid out as"):
        assert_reads_as("stack.tif", stack)
    np.testing.assert_array_equal(masked(fit_lines(stack, mask="mask.tif")), ~mask)


def ome_of(runs, prefix=""):
    sizes = f'SizeX="{PAGE[1]}" SizeY="{PAGE[0]}" SizeZ="2" SizeC="3" SizeT="{SAMPLES}"'
    text = f'<OME UUID="own"><Image><Pixels DimensionOrder="XYCZT" {sizes}>{"".join(runs)}</Pixels></Image></OME>'
    return re.sub("</?", rf"\g<0>{prefix}", text)


@pytest.mark.filterwarnings("ignore:.*laid out as")
@pytest.mark.parametrize("prefix", ["", "ome:"])
def test_ome_may_store_its_planes_in_any_order_and_in_several_files(prefix):
    stack = stack_of((2, *PAGE))
    planes = np.random.default_rng(0).permutation(list(np.ndindex(2, SAMPLES)))
    runs = [
        f'<TiffData IFD="{page}" FirstZ="{z}" FirstT="{t}" FirstC="{c}"><UUID>{file}</UUID></TiffData>'
        for page, (z, t) in enumerate(planes)
        for c, file in enumerate(["first", "own", "last"])
    ]
    pages = [stack[z, ..., t] for z, t in planes]
    tifffile.imwrite("stack.tif", np.array(pages), description=ome_of(runs, prefix), metadata=None)
    assert_reads_as("stack.tif", stack)


@pytest.mark.filterwarnings("ignore:.*laid out as")
@pytest.mark.parametrize("axes", ["TYX", "ZYX"])
def test_the_images_of_an_ome_file_are_not_joined_into_one_curve(axes):
    stack = stack_of((2, *PAGE))
    with tifffile.TiffWriter("stack.tif", ome=True) as file:
        for place in stack:
            file.write(np.moveaxis(place, -1, 0), metadata={"axes": axes})
    assert_reads_as("stack.tif", stack)


def test_ome_images_of_one_page_are_samples():
    stack = stack_of(PAGE)
    with tifffile.TiffWriter("stack.tif", ome=True) as file:
        for at in range(SAMPLES):
            file.write(stack[..., at])
    assert_reads_as("stack.tif", stack)


def test_time_may_be_the_last_axis_of_tifffile():
    stack = stack_of((SAMPLES, 7))
    tifffile.imwrite("stack.tif", stack, metadata={"axes": "YXT"})
    assert_reads_as("stack.tif", stack)


def test_the_bands_of_a_lone_page_are_its_samples():
    stack = stack_of(PAGE, "i2")
    assert_reads_as(save(stack, planarconfig="separate", tile=(16, 32)), stack)
    tifffile.imwrite("bands.tif", stack, photometric="minisblack", planarconfig="contig")
    assert_reads_as("bands.tif", stack)


def test_the_calibration_of_imagej_is_applied():
    stack = stack_of(PAGE, "i2")
    save((stack.astype(int) + 32768).astype("u2"), imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    with pytest.warns(UserWarning, match="calibration"):
        assert_reads_as("stack.tif", stack)


@pytest.mark.parametrize(("dtype", "gap"), [("i2", "-9999"), ("f4", "-3.4e+38")])
def test_the_no_data_value_of_gdal_is_missing(dtype, gap):
    stack = stack_of(PAGE, dtype)
    stack[MASK, 2] = float(gap)
    with pytest.warns(UserWarning, match="NoData"):
        assert_reads_as(
            save(stack, extratags=[(42113, "s", 0, gap)]), np.where(stack == stack[MASK][0, 2], np.nan, stack)
        )


def scale_tag(scales, offsets):
    items = [
        f'<Item name="{role.upper()}" sample="{band}" role="{role}">{value}</Item>'
        for role, values in (("scale", scales), ("offset", offsets))
        for band, value in enumerate(values)
    ]
    return [(42112, "s", 0, "<GDALMetadata>\n  " + "\n  ".join(items) + "\n</GDALMetadata>", True)]


@pytest.mark.parametrize("layout", ["separate", "contig", "pages", "first page"])
def test_the_scale_and_offset_of_gdal_are_applied(layout):
    stack = stack_of(PAGE, "i2")
    scales, offsets = (np.ones(SAMPLES), np.zeros(SAMPLES)) if layout == "first page" else np.indices((2, SAMPLES))[1]
    scales, offsets = 0.5**scales, offsets - 3.0
    if layout == "pages":
        with tifffile.TiffWriter("stack.tif") as file:
            for at in range(SAMPLES):
                file.write(stack[..., at], metadata=None, extratags=scale_tag([scales[at]], [offsets[at]]))
    elif layout == "first page":
        save(stack, extratags=scale_tag(scales[:1], offsets[:1]))
    else:
        stored = stack if layout == "contig" else np.moveaxis(stack, -1, 0)
        tags = scale_tag(scales, offsets)
        tifffile.imwrite("stack.tif", stored, photometric="minisblack", planarconfig=layout, extratags=tags)
    with pytest.warns(UserWarning, match="GDAL's scale"):
        assert_reads_as("stack.tif", (stack * scales + offsets).astype("f4"))


def test_a_preview_is_passed_over():
    stack = stack_of(PAGE)
    with tifffile.TiffWriter("stack.tif") as file:
        for at in range(SAMPLES):
            file.write(stack[..., at])
            file.write(np.zeros((4, 4, 3), "u1"), subfiletype=1)
    with pytest.warns(UserWarning, match="6 pages marked as a preview"):
        assert_reads_as("stack.tif", stack)


def test_a_mask_may_be_bits_bytes_or_floats():
    tifffile.imwrite("bits.tif", MASK)
    tifffile.imwrite("bytes.tif", 255 * MASK.astype("u1"), imagej=True)
    tifffile.imwrite("floats.tif", np.where(MASK, 0.5, np.nan))
    Image.fromarray(MASK).save("fax.tif", compression="group4")
    for name in ("bits.tif", "bytes.tif", "floats.tif", "fax.tif"):
        np.testing.assert_array_equal(masked(fit_lines(save(stack_of(PAGE)), mask=name)), ~MASK)


@pytest.mark.parametrize("shape", [PAGE, (3, *PAGE), (2, 3, 5, 4), (7,)])
def test_maps_keep_their_shape_and_type(command, shape):
    np.save("stack.npy", stack_of(shape))
    fit_by_command(command, "stack.npy", "-o", "maps.tif")
    fit_by_command(command, "stack.npy", "-o", "maps.npz")
    for name, expected in np.load("maps.npz").items():
        np.testing.assert_array_equal(tifffile.imread(f"maps_{name}.tif"), expected, strict=True)


def test_maps_keep_the_resolution_and_the_place_on_earth(command):
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)
    tags = [(33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)), (34735, "H", 12, keys)]
    tags += [(34737, "s", 0, "WGS 84|"), (274, "H", 1, 4)]
    save(stack_of(PAGE), resolution=(250, 12.5), resolutionunit="centimeter", extratags=tags)
    fit_by_command(command, "stack.tif", "-o", "command.tiff")
    fit_lines("stack.tif").save("python.tif")
    for name in ("command_cost.tiff", "python_status.tif"):
        with tifffile.TiffFile(name) as maps, tifffile.TiffFile("stack.tif") as stack:
            for tag in (282, 283, 296, *(tag[0] for tag in tags)):
                assert maps.pages[0].tags[tag].value == stack.pages[0].tags[tag].value


@pytest.mark.filterwarnings("ignore:.*laid out as")
def test_maps_keep_the_scale_of_imagej():
    scale = {"axes": "TZYX", "unit": "um", "spacing": 1.5, "finterval": 9}
    maps = fit_lines(save(stack_of((2, *PAGE)), imagej=True, resolution=(4, 8), metadata=scale))
    maps.save("maps.tif")
    with tifffile.TiffFile("maps_value_b.tif") as saved:
        np.testing.assert_array_equal(saved.asarray(), maps.params["b"], strict=True)
        assert (saved.imagej_metadata["unit"], saved.imagej_metadata["spacing"]) == ("um", 1.5)
        assert saved.pages[0].resolution == (4, 8)
    maps.save("maps.nii")
    header = nib.load("maps_cost.nii").header
    assert (header.get_zooms(), header.get_xyzt_units()[0]) == ((1.5, 0.125, 0.25), "micron")


OME_SCALE = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.125, "PhysicalSizeZ": 1.5}
IMAGEJ_SCALE = {"unit": "um", "yunit": "nm", "zunit": "mm", "spacing": 0.0015}


@pytest.mark.filterwarnings("ignore:.*laid out as")
@pytest.mark.parametrize(
    ("options", "scale", "microns"),
    [
        ({"ome": True}, OME_SCALE, (1.5, 0.125, 0.25)),
        ({"imagej": True, "resolution": (4, 0.008)}, IMAGEJ_SCALE, (1.5, 0.125, 0.25)),
        ({"resolution": (4e4, 8e4), "resolutionunit": "centimeter"}, {}, (None, 0.125, 0.25)),
        ({"resolution": (254, 508), "resolutionunit": "inch"}, {}, (None, 50, 100)),
    ],
)
def test_maps_have_the_size_of_the_pixels_whatever_its_units(options, scale, microns):
    maps = fit_lines(save(stack_of((2, *PAGE)), metadata={"axes": "TZYX"} | scale, **options))
    maps.save("maps.tif")
    maps.save("maps.nii")
    with tifffile.TiffFile("maps_cost.tif") as saved:
        unit = {"nm": 1e-3, "um": 1, "cm": 1e4, "inch": 25400}[saved.imagej_metadata["unit"]]
        depth = saved.imagej_metadata.get("spacing")
        across, down = saved.pages[0].resolution
    assert (depth and depth * unit, unit / down, unit / across) == pytest.approx(microns)
    header = nib.load("maps_cost.nii").header
    unit = {"micron": 1, "mm": 1e3}[header.get_xyzt_units()[0]]
    assert [unit * step for step in header.get_zooms()[1:]] == pytest.approx(microns[1:])


@pytest.mark.filterwarnings("ignore:.*laid out as")
def test_maps_of_a_hyperstack_keep_its_axes_and_serve_as_masks():
    stack = stack_of((2, 3, *PAGE))
    maps = fit_lines(save(stack, imagej=True, metadata={"axes": "TZCYX", "unit": "um", "spacing": 1.5}))
    maps.save("maps.tif")
    with tifffile.TiffFile("maps_value_b.tif") as saved:
        np.testing.assert_array_equal(saved.asarray(), maps.params["b"], strict=True)
        assert (saved.series[0].axes, saved.imagej_metadata["unit"], saved.imagej_metadata["spacing"]) == (
            "ZCYX",
            "um",
            1.5,
        )
    assert masked(fit_lines("stack.tif", mask="maps_status.tif")).all()


def test_a_file_that_cannot_be_used_says_why_and_prints_nothing(capfd):
    stack = stack_of(PAGE, "u2")
    for shape in (PAGE, PAGE, (19, 36)):
        tifffile.imwrite("unequal.tif", np.zeros(shape, "u1"), append=True)
    tifffile.imwrite("colour.tif", np.zeros((SAMPLES, *PAGE, 3), "u1"), photometric="rgb")
    Path("short.tif").write_bytes(Path(save(stack)).read_bytes()[:5000])
    Path("first.tif").write_bytes(Path(save(stack, imagej=True, truncate=True)).read_bytes()[:5000])
    packed = bytearray(Path(save(stack, compression="zlib")).read_bytes())
    packed[600:700] = bytes(100)
    Path("damaged.tif").write_bytes(packed)
    causes = {
        "unequal.tif": "page 3 is 19×36 uint8, but those before it are 19×37 uint8",
        "colour.tif": "3 colours",
        "short.tif": "cut short",
        "first.tif": "1 of its 6 pages",
        "damaged.tif": "damaged",
        save(stack.astype("f2"), "half.tif"): "16-bit floats",
    }
    for name, cause in causes.items():
        with pytest.raises(kernfit.InputError, match=cause):
            fit_lines(name)
    with pytest.raises(kernfit.InputError, match="is a TIFF image"):
        kernfit.fit("y ~ a*x", "colour.tif")
    assert capfd.readouterr() == ("", "")


def test_a_small_file_may_not_unpack_to_gigabytes():
    tifffile.imwrite("huge.tif", np.zeros((8, 8), "u1"), compression="zlib", metadata=None)
    data = bytearray(Path("huge.tif").read_bytes())
    with tifffile.TiffFile("huge.tif") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            struct.pack_into("<I", data, file.pages[0].tags[tag].valueoffset, 50_000)
    Path("huge.tif").write_bytes(data)
    with pytest.raises(kernfit.InputError, match="unpacks to more than 100 times"):
        fit_lines("huge.tif")
