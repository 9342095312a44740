// A program written against the first release, which calls all that it offers. Add to it, and never change what it has.
#include "kernfit/kernfit.hpp"
#include "support/scratch.hpp"

namespace kernfit {
namespace {

class FirstRelease : public ::testing::Test {
 protected:
  testing::Scratch files_;
  Table line_{{Column::of_numbers("x", {1, 2, 3, 4}), Column::of_numbers("y", {2, 4, 6, 8}),
               Column::of_text("kind", {"a", "a", "b", "b"})}};
  Formula slope_{"y ~ a*x"};
  std::vector<Axis> axes_{{"a", 0, 10, 11}};
  TrainOptions training_{.target = "y", .drop = {"kind"}, .recipe = Recipe::plain, .epochs = 2};
};

class Alone : public Cluster {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  std::vector<std::string> all_gather(const std::string& message) override { return {message}; }
};

TEST_F(FirstRelease, Tables) {
  check_writable(files_.path("t.csv"));
  write_table(line_, files_.path("t.csv"), ';');
  const Table table = read_table(files_.path("t.csv"), {.delimiter = ';'});
  EXPECT_EQ(table.rows(), table.column("x").size());
  EXPECT_FALSE(table.find("kind")->is_missing(0));
  EXPECT_NE(table.column("kind").codes[0], Column::missing_code);
  EXPECT_THROW(table.column("z"), InputError);
  EXPECT_THROW(Axis::parse("a"), OptionError);
  static_assert(std::is_base_of_v<Error, DeviceError> && std::is_base_of_v<Error, DivergenceError>);
  EXPECT_GE(list_devices().cpu.cores, 1);
}

TEST_F(FirstRelease, Training) {
  EXPECT_FALSE(check_options(training_));
  const TrainResult result = train(line_, training_);
  write_loss_log(result.history, files_.path("loss.tsv"));
  write_loss_plot(result, files_.path("loss.svg"));
  result.model.save(files_.path("net"));
  const Model model = Model::from_bytes(Model::load(result.model.save_as_new(files_.path("net"))).to_bytes());
  EXPECT_EQ(std::get<Model>(load_model_or_curve(files_.path("net"))).task(), Task::regression);
  EXPECT_EQ(model.layer_sizes(), (std::vector{1, 100, 1}));
  EXPECT_EQ(model.nets() + model.targets().size() + model.features().size() + model.classes().size(), 3U);
  EXPECT_TRUE(model.read_options().text_columns.empty());
  EXPECT_EQ(model.predict(line_, {.keep = "kind"}).table.columns.size(), 2U);

  const TuneOptions search{.training = training_, .axes = {TuneAxis::parse("rate=0.1,0.01")}, .folds = 2};
  check_options(search);
  const TuneResult tuned = tune(line_, search);
  write_tuning_plot(tuned, files_.path("tune.svg"));
  EXPECT_EQ(trials_table(tuned).rows(), 2U);
}

TEST_F(FirstRelease, BareNets) {
  const Net net{.sizes = {1, 1}, .weights = {2, 0}};
  const ConstView x = view_of(std::as_const(line_).column("x").numbers.data(), {4, 1});
  EXPECT_EQ(predict(net, x, DType::float64).values<double>(), line_.column("y").numbers);
  NetTrainer trainer(net, {.inputs = x, .targets = x}, {.compute = {"cpu"}}, Moments());
  EXPECT_GT(trainer.run_epoch(0.1, [] { return true; }).loss, 0);
  EXPECT_LT(trainer.weights()[0], 2);
  EXPECT_EQ(trainer.moments().steps, 1U);
  EXPECT_EQ(trainer.predict_held_out().shape(), (Shape{0, 1}));
  EXPECT_TRUE(trainer.device() == "cpu" && trainer.precision() == Precision::f32);
}

TEST_F(FirstRelease, GridsAndFits) {
  EXPECT_EQ(Formula::read(files_.write("model", slope_.text())).evaluate({{"a", 2}, {"x", 3}}), 6);
  const Grid grid(axes_);
  EXPECT_EQ(grid.point(3)[0], grid.axes()[0].at(3));
  EXPECT_EQ(measure_grid(grid, {}).rows, grid.size());
  EXPECT_EQ(grid_table(grid, {}).rows(), axes_[0].size());
  EXPECT_TRUE(write_grid(grid, {}, files_.path("grid.csv"), [](double) { return true; }));

  check_options(slope_, axes_, {});
  const FitResult result = fit(line_, slope_, axes_);
  write_fit_plot(result, files_.path("fit.svg"));
  result.curve.save(files_.path("fit.json"));
  const Curve curve = Curve::from_bytes(Curve::load(files_.path("fit.json")).to_bytes());
  EXPECT_EQ(curve.formula().text(), slope_.text());
  EXPECT_FALSE(curve.read_options().skip);
  EXPECT_EQ(curve.predict(line_, {.confidence = 0.9}).columns[0].numbers[3], 8);
}

TEST_F(FirstRelease, SharedWork) {
  EXPECT_EQ(join_mpi(), nullptr);
  Alone cluster;
  run_together(cluster, [&] { fit_shard(line_, slope_, axes_, {1, 1}, files_.path("shard"), {.cluster = &cluster}); });
  const Shards shards({files_.path("shard")});
  EXPECT_EQ(shards.merge(shards.options()).grid.best[0].index, 2U);
}

TEST_F(FirstRelease, ManyCurves) {
  const FitMaps maps = StackFitter(line_, slope_, axes_).fit({view_of(line_.column("y").numbers.data(), {1, 1, 4})});
  write_maps(maps, files_.path("maps.npz"));
  write_maps_plot(maps, files_.path("maps.svg"));
  EXPECT_EQ(name_of(CurveStatus::converged), "converged");
  EXPECT_EQ(maps_table(fit_groups(line_, "kind", slope_, axes_)).rows(), 2U);
}

TEST_F(FirstRelease, Products) {
  const std::vector<std::int32_t> numbers{1, 2, 3, 4};
  const Array a(view_of(numbers.data(), {2, 2}), on_host);
  Array c(product_type(a.type(), dtype_of<std::int32_t>), product_shape(a.shape(), a.shape()));
  EXPECT_EQ(matmul(a, a, c, {.compute = {"cpu", 1}}), "cpu");
  EXPECT_FALSE(may_wrap(a, a, DType::int32));
  write_array(c, files_.path("c.npy"));
  EXPECT_EQ(read_array(files_.path("c.npy")).array.values<std::int32_t>(), (std::vector{7, 10, 15, 22}));
  EXPECT_EQ(name_of(MappedArray(files_.path("c.npy")).view().type), "int32");

  const ConstView row = view_of(numbers.data(), {4});
  std::int64_t sum = 0;
  dot(row, row, view_of(&sum, {}), {.exact = true});
  EXPECT_EQ(dot(row, row), Scalar(sum));
}

}  // namespace
}  // namespace kernfit
