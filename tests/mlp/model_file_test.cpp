#include "io/safetensors.hpp"
#include "mlp/tables.hpp"

namespace kernfit::testing {
namespace {

class ModelFile : public OnEachDevice {};

TEST_P(ModelFile, PredictsTheSameAfterLoadingAndOnTheCpu) {
  const Scratch scratch;
  const Table table = make_table(200, curved);
  for (const Precision precision : {Precision::mixed, Precision::f64}) {
    const Model model = train_here(table, {.activation = Activation::gelu, .precision = precision}).model;
    model.save(scratch.path("model"));
    const Model loaded = Model::load(scratch.path("model"));
    const auto on = [&](const Model& which, const std::string& device) {
      return which.predict(table, {.compute = {device}}).table.columns[0].numbers;
    };
    const std::vector<double> here = on(model, GetParam());
    EXPECT_EQ(on(loaded, GetParam()), here);
    const std::vector<double> on_cpu = on(loaded, "cpu");
    for (std::size_t row = 0; row < here.size(); ++row) {
      EXPECT_NEAR(on_cpu[row], here[row], precision == Precision::f64 ? 1e-13 : 1e-5);
    }
  }
}

KERNFIT_ON_EACH_DEVICE(ModelFile);

class SavedModel : public ::testing::Test {
 protected:
  Model load(std::string_view bytes) const { return Model::load(scratch.write("changed", bytes)); }

  const Scratch scratch;
  const Table table = make_table(50, curved);
  const Model model = train(table, {.target = "y", .nets = 2, .hidden = std::vector{2}, .epochs = 1, .bins = 0}).model;
  const std::string whole = contents(model.save_as_new(scratch.path("model.safetensors")));
};

TEST_F(SavedModel, IsRefusedIfCutAnywhere) {
  for (std::size_t length = 1; length < whole.size(); ++length) {
    ASSERT_TRUE(fails_with("cut short", [&] { load(whole.substr(0, length)); })) << length;
  }
}

TEST_F(SavedModel, IsRefusedIfAnyByteChanges) {
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x14;
    ASSERT_THROW(load(damaged), InputError) << at;
  }
}

TEST_F(SavedModel, IsRefusedIfNewerOrForeign) {
  io::Safetensors file = io::decode_safetensors(whole);
  file.metadata["format_version"] = "4";
  EXPECT_TRUE(fails_with("Use a newer kernfit", [&] { load(io::encode_safetensors(file)); }));
  file.metadata.clear();
  EXPECT_TRUE(fails_with("not written by kernfit", [&] { load(io::encode_safetensors(file)); }));
  EXPECT_TRUE(fails_with("not a safetensors file", [&] { load("a,b,y\n1,2,3\n"); }));
}

TEST(Safetensors, AlignsEachTensorForItsType) {
  const io::Safetensors file{.tensors = {{"a", {"F32", {3}, "aaaabbbbcccc"}},
                                         {"b", {"F64", {1, 1}, "12345678"}},
                                         {"c", {"F32", {}, "dddd"}},
                                         {"d", {"F64", {0}, ""}}}};
  const std::string bytes = io::encode_safetensors(file);
  EXPECT_EQ(bytes.find("12345678") % 8, 0U);
  EXPECT_TRUE(bytes.ends_with("12345678aaaabbbbccccdddd"));
  const io::Safetensors read = io::decode_safetensors(bytes);
  for (const auto& [name, tensor] : file.tensors) EXPECT_EQ(read.tensors.at(name).bytes, tensor.bytes);
}

TEST_F(SavedModel, AsNewNeverReplacesAFile) {
  EXPECT_EQ(model.save_as_new(scratch.path("model.safetensors")), scratch.path("model-2.safetensors"));
  scratch.write("v1.5.partial.safetensors", "mine");
  EXPECT_EQ(model.save_as_new(scratch.path("v1.5.partial.safetensors")), scratch.path("v1.5-2.partial.safetensors"));
  EXPECT_EQ(contents(scratch.path("v1.5.partial.safetensors")), "mine");
}

}  // namespace
}  // namespace kernfit::testing
