// Stacks from files, and maps to them. Python holds a geometry as JSON, so that maps can be pickled.
#include <nlohmann/json.hpp>

#include "bindings.hpp"
#include "io/image/geometry.hpp"
#include "io/image/image_files.hpp"
#include "linalg/views.hpp"

namespace kernfit {

// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds these by the namespace of their argument.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Geometry, spacing, unit, nifti_version, qform_code, sform_code,
                                                quaternion, qform, sform, tiff_tags, geotiff_text)

namespace python {
namespace {

using GeometryText = std::optional<std::string>;
using Path = std::filesystem::path;

Image read_curves(const Path& path, const nb::dict& given) {
  const ReadOptions options = read_options(given);
  const nb::gil_scoped_release released;
  return read_stack(path, options);
}

template <auto Read>
Image read_beside(const Image& stack, const Path& path, const nb::dict& given) {
  const ReadOptions options = read_options(given);
  const nb::gil_scoped_release released;
  return Read(path, stack, options);
}

GeometryText geometry_text(const Image& image) {
  return image.geometry ? GeometryText(nlohmann::json(*image.geometry).dump()) : std::nullopt;
}

std::vector<Path> save_maps(const std::vector<std::tuple<std::string, SharedArray>>& maps, const GeometryText& text,
                            const Path& path) {
  std::vector<Array> copies;
  std::vector<std::pair<std::string, ConstView>> named;
  for (const auto& [name, map] : maps) {
    const bool is_ready = map.view.gpu == on_host && linalg::is_dense(map.view);
    named.emplace_back(name, is_ready ? map.view : ConstView(copies.emplace_back(map.view)));
  }
  const Geometry geometry = text ? nlohmann::json::parse(*text).get<Geometry>() : Geometry();
  return io::write_arrays(named, &geometry, path);
}

}  // namespace

void bind_images(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def(nb::new_([](const SharedArray& array) { return Image{.view = array.view, .memory = array.owner}; }))
      .def_static("read", read_curves)
      .def("read_sigmas", read_beside<read_sigmas>)
      .def("read_mask", read_beside<read_mask>)
      .def_ro("notes", &Image::notes)
      .def_prop_ro("array", [](const Image& image) { return SharedArray{image.view, image.memory}; })
      .def_prop_ro("geometry", geometry_text);
  module.def("names_a_stack", [](const std::string& text) { return io::names_a_stack(text); });
  module.def("save_maps", save_maps, nb::arg(), nb::arg().none(), nb::arg(), nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace python
}  // namespace kernfit
