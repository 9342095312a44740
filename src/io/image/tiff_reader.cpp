// The pages of a TIFF file as one array.
#include <algorithm>

#include "core/dtype.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "io/image/formats.hpp"
#include "io/image/samples.hpp"
#include "io/image/tiff_page.hpp"
#include "io/image/tiff_tags.hpp"
#include "io/input_bytes.hpp"

namespace kernfit::io {
namespace {

class TiffReader {
 public:
  TiffReader(std::string_view bytes, const std::string& source) : tiff_(bytes, source), image_{.source = source} {}

  StoredImage read() {
    list_pages();
    turn_to(offsets_[0]);
    description_ =
        TiffDescription::parse(tiff_.tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""), page_.shape(), offsets_.size());
    Geometry geometry = read_geometry_tags(tiff_, description_);
    const double gap = read_no_data_tag(tiff_);
    first_scales_ = read_scale_tag(tiff_, page_.bands);
    const std::size_t described = bytes_of(DType::uint8, description_.pages);
    const bool lacks_pages = description_.is_binding && described > offsets_.size();
    require<InputError>(
        page_.bands == 1 || (offsets_.size() == 1 && !lacks_pages),
        "{} has {} colours or channels in each page, but a page is one sample. Save one channel, in shades of grey.",
        image_.source, page_.bands);
    if (!lacks_pages && described != offsets_.size()) {
      description_.pages = {std::ssize(offsets_)};
      description_.axes = "Z";
    }
    const std::size_t sample_axis = lay_out(geometry);
    lacks_pages ? read_as_one_run(described) : read_pages();
    calibrate(gap);
    return {std::move(image_), std::move(geometry), sample_axis};
  }

 private:
  void turn_to(std::uint64_t offset) { tiff_.check(TIFFSetSubDirectory(tiff_.get(), offset) == 1); }

  void list_pages() {
    std::size_t previews = 0;
    for (std::size_t number = 1;; ++number) {
      if ((tiff_.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0) {
        ++previews;
      } else {
        add_page(number);
      }
      if (TIFFLastDirectory(tiff_.get()) != 0) break;
      tiff_.check(TIFFReadDirectory(tiff_.get()) == 1);
    }
    require<InputError>(!offsets_.empty(), "{} holds only previews of an image.", image_.source);
    if (previews > 0)
      note(formatted("passed over {} marked as a preview or a transparency mask", count_of(previews, "page")));
  }

  void add_page(std::size_t number) {
    const TiffPage page = TiffPage::of(tiff_, formatted("{}, page {}", image_.source, number));
    if (offsets_.empty()) page_ = page;
    if (page != page_) {
      throw InputError(formatted("{}: page {} is {}, but those before it are {}. All must be alike.", image_.source,
                                 number, page.text(), page_.text()));
    }
    offsets_.push_back(TIFFCurrentDirOffset(tiff_.get()));
  }

  // Sets the view's type, shape and strides, and a step for each axis. Returns the axis of the samples.
  std::size_t lay_out(Geometry& geometry) {
    ConstView& view = image_.view;
    view.type = page_.type;
    std::string axes;
    for (std::size_t at = 0; at < description_.pages.size(); ++at) {
      if (description_.pages[at] == 1) continue;
      view.shape.push_back(description_.pages[at]);
      axes += at < description_.axes.size() ? description_.axes[at] : '?';
    }
    const std::string layout = axes.size() > 1 ? formatted("{} ({})", joined(view.shape, "×"), axes) : "";
    std::ranges::copy(page_.shape(), std::back_inserter(view.shape));
    axes += page_.bands == 1 ? "yx" : page_.is_planar ? "syx" : "yxs";
    // An array with time as its last axis is stored with a page for each row.
    if (const std::size_t time = description_.axes.find('T', description_.pages.size()); time != std::string::npos)
      axes[axes.size() - (description_.axes.size() - time)] = 'T';
    // A single page is a stack of one sample.
    if (axes == "yx") {
      view.shape.insert(view.shape.begin(), 1);
      axes = "?yx";
    }
    const std::size_t bytes = bytes_of(view.type, view.shape);
    check_unpacked_size(bytes, tiff_.bytes().size(), image_.source, "save it without compression");
    view.strides.assign(axes.size(), 1);
    for (std::size_t axis = axes.size() - 1; axis > 0; --axis)
      view.strides[axis - 1] = view.strides[axis] * view.shape[axis];
    const std::vector<double> steps = std::exchange(geometry.spacing, {});
    for (const char axis : axes)
      geometry.spacing.push_back(axis == 'Z' ? steps[0] : axis == 'y' ? steps[1] : axis == 'x' ? steps[2] : 0);
    const std::size_t named = axes.find_first_of("Ts");
    // OME's images are places on a slide, unless each is a single page.
    const std::size_t along = named != std::string::npos ? named : axes[0] == 'R' && axes.size() > 3 ? 1 : 0;
    if (!layout.empty())
      note(formatted("its pages are laid out as {}, and a curve runs along {}", layout, axes[along]));
    return along;
  }

  void read_pages() {
    char* to = allocate_samples(image_);
    for (std::size_t at = 0; at < offsets_.size(); ++at) {
      turn_to(offsets_[description_.order.empty() ? at : description_.order[at]]);
      tiff_.check(TiffPage::of(tiff_, image_.source) == page_);
      page_.read(tiff_, image_.source, to);
      std::vector<Calibration> own = read_scale_tag(tiff_, page_.bands);
      // Some writers put a tag on the first page alone.
      if (own.empty()) own = first_scales_;
      own.resize(page_.bands);
      scales_.insert(scales_.end(), own.begin(), own.end());
      to += bytes_of(page_.type, page_.shape());
    }
  }

  // Past 4 GB, ImageJ lists only the first page, and the samples of the others follow on from its own.
  void read_as_one_run(std::size_t pages) {
    const std::size_t bytes = bytes_of(image_.view.type, image_.view.shape);
    const std::string_view run =
        tiff_.bytes().substr(std::min<std::size_t>(TIFFGetStrileOffset(tiff_.get(), 0), tiff_.bytes().size()), bytes);
    const int size = size_of(page_.type);
    const bool is_plain = tiff_.tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE &&
                          TIFFIsTiled(tiff_.get()) == 0 && page_.bits == 8 * size;
    require<InputError>(offsets_.size() == 1 && is_plain && run.size() == bytes,
                        "{} is cut short: it has {} of its {} pages. Copy or save the file again.", image_.source,
                        offsets_.size(), pages);
    char* const to = allocate_samples(image_);
    std::ranges::copy(run, to);
    for (std::size_t at = 0; TIFFIsByteSwapped(tiff_.get()) != 0 && at < bytes; at += size)
      std::reverse(to + at, to + at + size);
  }

  void calibrate(double gap) {
    if (description_.has_curved_calibration) note("its values are as stored, without ImageJ's calibration curve");
    if (!std::isnan(gap)) note(formatted("took its NoData value, {}, as missing", gap));
    if (std::ranges::count(scales_, Calibration{}) < std::ssize(scales_)) {
      scale_samples(image_, scales_, page_.bands == 1 || page_.is_planar ? page_.rows * page_.columns : 1, gap);
      return note("applied GDAL's scale and offset");
    }
    scale_samples(image_, {{description_.slope, description_.intercept}}, INT64_MAX, gap);
    if (description_.slope == 1 && description_.intercept == 0) return;
    note(formatted("applied ImageJ's calibration, {} + {} × value", description_.intercept, description_.slope));
  }

  void note(const std::string& text) { image_.notes.push_back(formatted("{}: {}.", image_.source, text)); }

  TiffFile tiff_;
  Image image_;
  TiffPage page_;
  std::vector<std::uint64_t> offsets_;
  TiffDescription description_;
  // GDAL's, for the bands of the first page, and for those of all.
  std::vector<Calibration> first_scales_;
  std::vector<Calibration> scales_;
};

}  // namespace

StoredImage parse_tiff(std::string_view bytes, const std::string& source) { return TiffReader(bytes, source).read(); }

}  // namespace kernfit::io
