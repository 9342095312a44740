// NIfTI-1 and NIfTI-2 in one file. nifti_clib knows the headers. Its own reading of files is not used: it turns NaN
// into 0, prints its errors, and takes no pipe.
#include <nifti2_io.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/dtype.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "io/gzip_writer.hpp"
#include "io/image/formats.hpp"
#include "io/image/samples.hpp"

namespace kernfit::io {
namespace {

// In the order of DType.
constexpr std::array nifti_types{DT_INT8,   DT_INT16,  DT_INT32,  DT_INT64,   DT_UINT8,
                                 DT_UINT16, DT_UINT32, DT_UINT64, DT_FLOAT32, DT_FLOAT64};
// By their codes.
constexpr std::array<std::string_view, 4> nifti_units{"", "m", "mm", "um"};
// After the header, these say whether it has extensions.
constexpr std::size_t extension_flag_bytes = 4;

template <class Header>
constexpr int version_of = std::is_same_v<Header, nifti_1_header> ? 1 : 2;

double finite_or(double value, double otherwise) { return std::isfinite(value) ? value : otherwise; }

template <class Header>
Geometry geometry_of(const Header& header, std::size_t rank) {
  Geometry geometry{.unit = std::string(nifti_units[std::max(XYZT_TO_SPACE(header.xyzt_units), 0) % 4]),
                    .nifti_version = version_of<Header>,
                    .qform_code = std::max<int>(header.qform_code, 0),
                    .sform_code = std::max<int>(header.sform_code, 0),
                    .quaternion = {header.quatern_b, header.quatern_c, header.quatern_d, header.qoffset_x,
                                   header.qoffset_y, header.qoffset_z, header.pixdim[0] < 0 ? -1.0 : 1.0}};
  // The qform needs three steps, even for a single slice.
  for (std::size_t axis = 1; axis <= std::max<std::size_t>(rank, 3); ++axis)
    geometry.spacing.push_back(std::abs(finite_or(header.pixdim[axis], 0)));
  for (double& part : geometry.quaternion) part = finite_or(part, 0);
  const auto [b, c, d, x, y, z, qfac] = geometry.quaternion;
  const nifti_dmat44 qform =
      nifti_quatern_to_dmat44(b, c, d, x, y, z, geometry.step(0), geometry.step(1), geometry.step(2), qfac);
  const std::array rows{header.srow_x, header.srow_y, header.srow_z};
  for (std::size_t at = 0; at < geometry.sform.size(); ++at) {
    geometry.qform[at] = finite_or(qform.m[at / 4][at % 4], 0);
    geometry.sform[at] = finite_or(rows[at / 4][at % 4], 0);
  }
  return geometry;
}

template <class Header>
ConstView layout_of(const Header& header, const std::string& source) {
  const auto* const type = std::ranges::find(nifti_types, header.datatype);
  if (type == nifti_types.end()) {
    throw InputError(formatted("{} holds NIfTI's type {}, and not integers, float32 or float64. Convert it to one.",
                               source, lower_case(nifti_datatype_string(header.datatype))));
  }
  Shape shape(header.dim + 1, header.dim + 1 + (header.dim[0] >= 1 && header.dim[0] <= 7 ? header.dim[0] : 0));
  // FreeSurfer keeps a count of vertices that is too large for its field in one that is otherwise unused.
  if constexpr (version_of<Header> == 1) {
    if (!shape.empty() && shape[0] == -1) shape[0] = header.glmin;
  }
  require<InputError>(!shape.empty() && std::ranges::min(shape) >= 1,
                      "{} is a damaged NIfTI file: its dimensions are not those of any image.", source);
  return {nullptr, static_cast<DType>(type - nifti_types.begin()), std::move(shape)};
}

template <class Header>
StoredImage parse_with(const MappedFile& file, const std::string& source) {
  require<InputError>(file.bytes.size() >= sizeof(Header), "{} is cut short within its NIfTI header.", source);
  auto header = read_element<Header>(file.bytes.data());
  const bool is_swapped = header.sizeof_hdr != sizeof(Header);
  if (is_swapped) swap_nifti_header(&header, version_of<Header>);
  require<InputError>(NIFTI_ONEFILE(header),
                      "{} is the header of a pair of files. Save the image as one .nii, as nib-convert does.", source);

  Image image{.view = layout_of(header, source), .source = source, .memory = file.memory};
  ConstView& view = image.view;
  const std::size_t bytes = bytes_of(view.type, view.shape);
  // Some writers leave the offset at 0.
  const double offset = std::max<double>(sizeof(Header) + extension_flag_bytes, header.vox_offset);
  require<InputError>(offset + static_cast<double>(bytes) <= static_cast<double>(file.bytes.size()),
                      "{} is cut short: it has {} bytes, too few for {} voxels. Copy or download the file again.",
                      source, file.bytes.size(), joined(view.shape, "×"));
  const char* const stored = &file.bytes[static_cast<std::size_t>(offset)];
  view.data = stored;
  if (const int size = size_of(view.type); is_swapped && size > 1)
    nifti_swap_Nbytes(static_cast<std::int64_t>(bytes / size), size,
                      std::memcpy(allocate_samples(image), stored, bytes));
  // A slope of 0 or NaN says that there is no scaling.
  if (finite_or(header.scl_slope, 0) != 0) scale_samples(image, {{header.scl_slope, finite_or(header.scl_inter, 0)}});

  Geometry geometry = geometry_of(header, view.shape.size());
  // A vector for each voxel lies along the fifth axis, after a time of one step.
  for (std::size_t axis = view.shape.size(); axis-- > 3;) {
    if (view.shape[axis] > 1) continue;
    view.shape.erase(view.shape.begin() + static_cast<std::ptrdiff_t>(axis));
    geometry.spacing.erase(geometry.spacing.begin() + static_cast<std::ptrdiff_t>(axis));
  }
  view.strides = {1};
  for (std::size_t axis = 1; axis < view.shape.size(); ++axis)
    view.strides.push_back(view.strides.back() * view.shape[axis - 1]);
  const std::size_t last_axis = view.shape.size() - 1;
  return {std::move(image), std::move(geometry), last_axis};
}

template <class Header>
std::string header_for(const ConstView& array, const Geometry& geometry) {
  using Real = decltype(Header::scl_slope);
  using Whole = std::remove_extent_t<decltype(Header::dim)>;
  Header header{};
  header.sizeof_hdr = sizeof(Header);
  std::memcpy(header.magic, version_of<Header> == 1 ? "n+1" : "n+2\0\r\n\x1A\n", sizeof(header.magic));
  header.datatype = static_cast<std::int16_t>(nifti_types.at(static_cast<std::size_t>(array.type)));
  header.bitpix = static_cast<std::int16_t>(8 * size_of(array.type));
  header.vox_offset = sizeof(Header) + extension_flag_bytes;
  header.scl_slope = 1;
  header.dim[0] = std::max<Whole>(static_cast<Whole>(array.shape.size()), 1);
  std::string unit = geometry.unit;
  if (unit == "nm") unit = "um";
  if (unit == "cm" || unit == "inch") unit = "mm";
  for (std::size_t axis = 0; axis < 7; ++axis) {
    const double step = geometry.step(axis) * unit_ratio(geometry.unit, unit);
    header.dim[axis + 1] = static_cast<Whole>(axis < array.shape.size() ? array.shape[axis] : 1);
    header.pixdim[axis + 1] = static_cast<Real>(step > 0 ? step : 1);
  }
  header.xyzt_units =
      static_cast<decltype(Header::xyzt_units)>((std::ranges::find(nifti_units, unit) - nifti_units.begin()) % 4);
  header.qform_code = static_cast<std::int16_t>(geometry.qform_code);
  header.sform_code = static_cast<std::int16_t>(geometry.sform_code);
  // The header is packed, so its fields take no pointers.
  const auto part = [&](std::size_t at) { return static_cast<Real>(geometry.quaternion[at]); };
  header.quatern_b = part(0);
  header.quatern_c = part(1);
  header.quatern_d = part(2);
  header.qoffset_x = part(3);
  header.qoffset_y = part(4);
  header.qoffset_z = part(5);
  header.pixdim[0] = part(6);
  for (std::size_t at = 0; at < 4; ++at) {
    header.srow_x[at] = static_cast<Real>(geometry.sform[at]);
    header.srow_y[at] = static_cast<Real>(geometry.sform[4 + at]);
    header.srow_z[at] = static_cast<Real>(geometry.sform[8 + at]);
  }
  return std::string(reinterpret_cast<const char*>(&header), sizeof(Header)).append(extension_flag_bytes, '\0');
}

// The same elements, with the first index fastest.
Array in_nifti_order(ConstView dense) {
  std::ranges::reverse(dense.shape);
  dense.strides.clear();
  for (std::size_t axis = 0; axis < dense.shape.size(); ++axis)
    dense.strides.push_back(axis == 0 ? 1 : dense.strides.back() * dense.shape[axis - 1]);
  return Array(dense);
}

}  // namespace

void require_nifti(const std::string&) {}

StoredImage parse_nifti(const MappedFile& file, const std::string& source) {
  // The header opens with its size, 348 or 540, in either byte order.
  const bool is_first = file.bytes.substr(0, 4).find('\x5C') != std::string_view::npos;
  return is_first ? parse_with<nifti_1_header>(file, source) : parse_with<nifti_2_header>(file, source);
}

void write_nifti(const ConstView& array, const Geometry& geometry, bool is_gzipped, AtomicFile& file) {
  const bool needs_second = geometry.nifti_version == 2 ||
                            std::ranges::any_of(array.shape, [](std::int64_t extent) { return extent > INT16_MAX; });
  const std::string header =
      needs_second ? header_for<nifti_2_header>(array, geometry) : header_for<nifti_1_header>(array, geometry);
  const Array ordered = in_nifti_order(array);
  const std::string_view samples(static_cast<const char*>(ordered.view().data), bytes_of(array.type, array.shape));
  if (is_gzipped) return write_gzipped({header, samples}, file);
  file.write(header);
  file.write(samples);
}

}  // namespace kernfit::io
