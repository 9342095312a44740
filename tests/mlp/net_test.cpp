// A net on plain arrays. The Python tests compare it with scikit-learn's.
#include <numeric>
#include <random>

#include "kernfit/net.hpp"
#include "mlp/net/architecture.hpp"
#include "support/back_ends.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

class ArrayNet : public BackEndTest {
 protected:
  static constexpr std::int64_t rows = 53;

  static std::vector<double> draw(std::size_t count, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<double> values(count);
    for (double& value : values) value = std::uniform_real_distribution(0.0, 1.0)(random);
    return values;
  }

  static Net make_net(const std::vector<int>& sizes) {
    return {sizes, Activation::tanh, Link::identity, mlp::initial_weights({sizes}, 1)};
  }

  NetData data() const {
    return {view_of(inputs.data(), {rows, 5}), view_of(targets.data(), {rows, 2}), view_of(weights.data(), {rows})};
  }

  // What a step on these rows reports.
  double objective(const Net& net, std::int64_t first, std::int64_t end, double l2) const {
    const auto outputs = predict(net, data().inputs, DType::float64, {"cpu"}).values<double>();
    double sum = 0;
    for (auto at = 2 * first; at < 2 * end; ++at) sum += weights[at / 2] * std::pow(outputs[at] - targets[at], 2) / 4;
    mlp::for_each_parameter({net.sizes}, [&](std::size_t index, int layer, int input, int) {
      if (input < net.sizes[layer]) sum += l2 / 2 * std::pow(net.weights[index], 2);
    });
    return sum / std::reduce(weights.begin() + first, weights.begin() + end);
  }

  std::vector<double> inputs = draw(rows * 5, 1);
  std::vector<double> targets = draw(rows * 2, 2);
  std::vector<double> weights = draw(rows, 3);
};

TEST_P(ArrayNet, ReportsEachStepsObjective) {
  for (const std::vector<int>& sizes : {std::vector{5, 2}, {5, 67, 2}, {5, 301, 203, 2}}) {
    const Net net = make_net(sizes);
    for (const int batch : {1, 20}) {
      double expected = 0;
      for (std::int64_t first = 0; first < rows; first += batch) {
        const std::int64_t end = std::min(first + batch, rows);
        expected += objective(net, first, end, 0.3) * static_cast<double>(end - first) / rows;
      }
      for (const Precision precision : {Precision::mixed, Precision::f64}) {
        NetTrainer trainer(net, data(),
                           {.l2 = 0.3, .batch = batch, .shuffle = false, .precision = precision, .compute = compute()});
        EXPECT_NEAR(trainer.run_epoch(0).loss / expected, 1, precision == Precision::f64 ? 1e-12 : 2e-3);
      }
    }
  }
}

TEST_P(ArrayNet, GoesOnFromAnothersMomentsWithInputsOfAnyLayout) {
  Net net = make_net({5, 33, 2});
  const NetOptions options{.batch = 16, .shuffle = false, .precision = Precision::f64, .compute = compute()};
  NetTrainer first(net, data(), options);
  first.run_epoch(0.01);
  net.weights = first.weights();

  const Array transposed(ConstView{inputs.data(), DType::float64, {5, rows}, {1, 5}});
  const Array moved(data().inputs, is_on_gpu() ? 0 : on_host);
  const Moments moments = first.moments();
  const double loss = first.run_epoch(0.01).loss;
  for (const ConstView& view :
       {ConstView{transposed.view().data, DType::float64, {rows, 5}, {1, rows}}, moved.view()}) {
    NetTrainer second(net, {view, data().targets, data().weights}, options, moments);
    EXPECT_EQ(second.run_epoch(0.01).loss, loss);
    EXPECT_EQ(second.weights(), first.weights());
  }
}

TEST_P(ArrayNet, ResumesAsANewTrainerWould) {
  Net net = make_net({5, 301, 67, 2});
  NetOptions options{.batch = 20, .compute = compute()};
  NetTrainer kept(net, data(), options);
  const std::vector<std::function<void()>> changes{[] {},
                                                   [&] { options.l2 = 0.5; },
                                                   [&] { net.weights[1999] += 1; },
                                                   [&] { options.batch = 1; },
                                                   [&] { options.batch = 53; },
                                                   [&] { net.activation = Activation::relu; },
                                                   [&] { options.precision = Precision::f64, net.weights[0] = 0.1; },
                                                   [&] { options.optimizer = Optimizer::sgd; }};
  for (const auto& change : changes) {
    kept.run_epoch(0.001);
    kept.release_data();
    net.weights = kept.weights();
    change();
    targets[0] += 1;
    Net given = net;
    if (net.weights == kept.weights()) given.weights.clear();
    const auto outcome = [](NetTrainer& trainer) {
      const double loss = trainer.run_epoch(0.001).loss;
      return std::tuple(loss, trainer.weights(), trainer.moments().first, trainer.moments().steps);
    };
    const auto expected = [&] {
      NetTrainer fresh(net, data(), options, kept.moments());
      return outcome(fresh);
    }();
    EXPECT_TRUE(fails_with<OptionError>("has no data", [&] { kept.run_epoch(0.001); }));
    EXPECT_TRUE(fails_with("a column for each", [&] { kept.resume(given, {data().inputs, data().inputs}, options); }));
    kept.resume(given, data(), options);
    EXPECT_TRUE(outcome(kept) == expected);
  }
}

TEST_P(ArrayNet, TakesSparseInputsAsDenseOnes) {
  // On the CPU, the second is made dense in chunks.
  for (const std::int64_t width : {9, 50'001}) {
    std::vector<double> dense(rows * width);
    std::vector<std::int32_t> columns;
    std::vector<std::int64_t> starts{0};
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t entry = 0; entry < row % 6; ++entry) {
        const auto column = static_cast<std::int32_t>((row + entry * entry * 4999) % width);
        dense[row * width + column] += inputs[columns.size()];
        columns.push_back(column);
      }
      starts.push_back(std::ssize(columns));
    }
    const Shape entries{std::ssize(columns)};
    const SparseView sparse{view_of(inputs.data(), entries), view_of(columns.data(), entries),
                            view_of(starts.data(), {rows + 1}), width};
    Net net = make_net({static_cast<int>(width), 3, 2});
    NetData as_dense = data();
    as_dense.inputs = view_of(dense.data(), {rows, width});
    NetData as_sparse = data();
    as_sparse.sparse_inputs = sparse;
    const NetOptions options{.batch = 7, .precision = Precision::f64, .compute = compute()};
    NetTrainer one(net, as_dense, options);
    NetTrainer other(net, as_sparse, options);
    for (int epoch = 0; epoch < 2; ++epoch) EXPECT_NEAR(other.run_epoch(0.01).loss, one.run_epoch(0.01).loss, 1e-12);
    net.weights = one.weights();
    EXPECT_TRUE(other.weights() == net.weights);
    const auto expected = predict(net, as_dense.inputs, DType::float64, compute()).values<double>();
    const auto found = predict_sparse(net, sparse, DType::float64).values<double>();
    EXPECT_TRUE(std::ranges::equal(found, expected, [](double a, double b) { return std::abs(a - b) < 1e-12; }));

    starts[5] = 0;
    EXPECT_TRUE(fails_with("start in order", [&] { predict_sparse(net, sparse, DType::float32); }));
    columns[3] = -1;
    EXPECT_TRUE(fails_with("a column that they do not have", [&] { NetTrainer(net, as_sparse, options); }));
  }
}

TEST_P(ArrayNet, PredictsHeldOutRowsAsPredictDoes) {
  Net net = make_net({5, 9, 2});
  NetData split = data();
  split.held_out_rows = {7, 3};
  split.training_rows = {9, 0, 52};
  NetTrainer trainer(net, split, {.precision = Precision::f64, .compute = compute()});
  trainer.run_epoch(0.1);
  net.weights = trainer.weights();
  const auto all = predict(net, split.inputs, DType::float64, compute()).values<double>();
  // On a GPU the two kernels sum in different orders.
  EXPECT_TRUE(std::ranges::equal(trainer.predict_held_out().values<double>(),
                                 std::vector{all[14], all[15], all[6], all[7]},
                                 [](double a, double b) { return std::abs(a - b) < 1e-14; }));
}

TEST_P(ArrayNet, NamesWhatIsWrongWithItsData) {
  Net net = make_net({5, 2});
  const auto start = [&](const NetData& given) { NetTrainer(net, given, {.compute = compute()}); };
  EXPECT_TRUE(fails_with("a column for each output", [&] { start({data().inputs, data().inputs}); }));
  EXPECT_TRUE(fails_with("rows of 5", [&] { start({data().targets, data().targets}); }));
  EXPECT_TRUE(fails_with("do not have", [&] { start({data().inputs, data().targets, {}, {1}, {rows}}); }));
  inputs[77] = INFINITY;
  const Array moved(data().inputs, is_on_gpu() ? 0 : on_host);
  EXPECT_TRUE(fails_with("the inputs contain NaN, infinity", [&] { predict(net, moved, DType::float64); }));
  net.weights.pop_back();
  EXPECT_TRUE(fails_with<OptionError>("12 weights, not 11", [&] { start(data()); }));
}

KERNFIT_ON_EACH_BACK_END(ArrayNet);

}  // namespace
}  // namespace kernfit::testing
