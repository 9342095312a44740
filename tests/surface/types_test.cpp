// The structs and enumerations of the first release. Add to this file, and never change what it has.
#include <type_traits>

#include "kernfit/kernfit.hpp"

namespace kernfit {
namespace {

// Callers fill these in by name, so their members must also keep their order.
template <class T>
T some() {
  return {};
}
template <class T>
constexpr bool is_filled = std::is_aggregate_v<T>;

template <class... Types>
struct Members {
  template <class Struct>
  static constexpr bool are(Types Struct::*...) {
    return true;
  }
};

template <class... Values>
constexpr bool count_from_zero(Values... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

static_assert(is_filled<decltype(CurveOptions{.confidence = some<double>(), .keep = some<ColumnList>()})>);
static_assert(is_filled<decltype(Compute{.device = some<std::string>(), .threads = some<int>()})>);
static_assert(is_filled<decltype(FitOptions{.sigma = some<std::string>(),
                                            .relative_sigma = some<bool>(),
                                            .where = some<std::string>(),
                                            .loss = some<FitLoss>(),
                                            .huber_delta = some<double>(),
                                            .top = some<int>(),
                                            .prune = some<bool>(),
                                            .polish = some<bool>(),
                                            .start = some<std::map<std::string, double>>(),
                                            .profile = some<bool>(),
                                            .confidence = some<double>(),
                                            .cost_curves = some<bool>(),
                                            .precision = some<Precision>(),
                                            .compute = some<Compute>(),
                                            .checkpoint = some<std::filesystem::path>(),
                                            .cluster = some<Cluster*>(),
                                            .on_progress = some<std::function<bool(const FitProgress&)>>()})>);
static_assert(is_filled<decltype(Stack{.curves = some<ConstView>(),
                                       .sigma = some<std::optional<ConstView>>(),
                                       .mask = some<std::optional<ConstView>>(),
                                       .chunk = some<std::size_t>(),
                                       .spill_folder = some<std::filesystem::path>()})>);
static_assert(is_filled<decltype(Axis{.name = some<std::string>(),
                                      .low = some<double>(),
                                      .high = some<double>(),
                                      .count = some<std::uint64_t>(),
                                      .log = some<bool>(),
                                      .values = some<std::vector<double>>()})>);
static_assert(is_filled<decltype(GridRows{.from = some<std::uint64_t>(),
                                          .count = some<std::optional<std::uint64_t>>(),
                                          .model = some<std::optional<Formula>>(),
                                          .data = some<const Table*>()})>);
static_assert(is_filled<decltype(ProductOptions{.compute = some<Compute>(), .stream = some<void*>()})>);
static_assert(
    is_filled<decltype(DotOptions{.exact = some<bool>(), .compute = some<Compute>(), .stream = some<void*>()})>);
static_assert(is_filled<decltype(PredictOptions{.probabilities = some<bool>(),
                                                .spread = some<bool>(),
                                                .keep = some<ColumnList>(),
                                                .compute = some<Compute>()})>);
static_assert(is_filled<decltype(Net{.sizes = some<std::vector<int>>(),
                                     .activation = some<Activation>(),
                                     .link = some<Link>(),
                                     .weights = some<std::vector<double>>()})>);
static_assert(is_filled<decltype(NetData{.inputs = some<ConstView>(),
                                         .targets = some<ConstView>(),
                                         .weights = some<std::optional<ConstView>>(),
                                         .held_out_rows = some<std::vector<std::uint32_t>>(),
                                         .training_rows = some<std::vector<std::uint32_t>>()})>);
static_assert(
    is_filled<decltype(Moments{
        .steps = some<std::uint64_t>(), .first = some<std::vector<double>>(), .second = some<std::vector<double>>()})>);
static_assert(is_filled<decltype(NetOptions{.optimizer = some<Optimizer>(),
                                            .momentum = some<double>(),
                                            .nesterov = some<bool>(),
                                            .square_momentum = some<double>(),
                                            .epsilon = some<double>(),
                                            .l2 = some<double>(),
                                            .tolerance = some<double>(),
                                            .batch = some<int>(),
                                            .shuffle = some<bool>(),
                                            .seed = some<std::uint64_t>(),
                                            .precision = some<Precision>(),
                                            .compute = some<Compute>(),
                                            .epochs = some<int>()})>);
static_assert(is_filled<decltype(Shard{.number = some<int>(), .count = some<int>()})>);
static_assert(is_filled<decltype(Column{.name = some<std::string>(),
                                        .is_text = some<bool>(),
                                        .numbers = some<std::vector<double>>(),
                                        .codes = some<std::vector<std::int32_t>>(),
                                        .labels = some<std::vector<std::string>>(),
                                        .spellings = some<std::vector<std::pair<double, std::string>>>(),
                                        .is_date = some<bool>(),
                                        .is_row_index = some<bool>(),
                                        .fault = some<std::string>()})>);
static_assert(is_filled<decltype(Conventions{.decimal = some<std::optional<char>>(),
                                             .day_first = some<std::optional<bool>>(),
                                             .na_is_text = some<bool>(),
                                             .unnamed_columns = some<std::size_t>()})>);
static_assert(is_filled<decltype(Table{.columns = some<std::vector<Column>>(),
                                       .source = some<std::string>(),
                                       .lines = some<std::vector<std::size_t>>(),
                                       .notes = some<std::vector<std::string>>(),
                                       .conventions = some<Conventions>(),
                                       .verbatim = some<std::vector<Column>>()})>);
static_assert(is_filled<decltype(ReadOptions{.skip = some<std::optional<std::size_t>>(),
                                             .columns = some<std::vector<std::string>>(),
                                             .delimiter = some<std::optional<char>>(),
                                             .decimal = some<std::optional<char>>(),
                                             .header = some<std::optional<bool>>(),
                                             .day_first = some<std::optional<bool>>(),
                                             .na_is_text = some<bool>(),
                                             .text_columns = some<std::vector<std::string>>(),
                                             .verbatim_columns = some<std::vector<std::string>>(),
                                             .like = some<Conventions>(),
                                             .threads = some<int>()})>);
static_assert(is_filled<decltype(TrainOptions{.target = some<ColumnList>(),
                                              .features = some<ColumnList>(),
                                              .drop = some<ColumnList>(),
                                              .categorical = some<ColumnList>(),
                                              .weight = some<std::string>(),
                                              .group = some<std::string>(),
                                              .test = some<const Table*>(),
                                              .task = some<std::optional<Task>>(),
                                              .recipe = some<std::optional<Recipe>>(),
                                              .folds = some<std::optional<int>>(),
                                              .nets = some<std::optional<int>>(),
                                              .hidden = some<std::optional<std::vector<int>>>(),
                                              .activation = some<std::optional<Activation>>(),
                                              .output_activation = some<std::optional<Activation>>(),
                                              .loss = some<std::optional<Loss>>(),
                                              .optimizer = some<std::optional<Optimizer>>(),
                                              .rate = some<std::optional<double>>(),
                                              .momentum = some<std::optional<double>>(),
                                              .nesterov = some<bool>(),
                                              .schedule = some<std::optional<Schedule>>(),
                                              .batch = some<std::optional<int>>(),
                                              .epochs = some<std::optional<int>>(),
                                              .patience = some<std::optional<int>>(),
                                              .tolerance = some<std::optional<double>>(),
                                              .validation = some<std::optional<double>>(),
                                              .l2 = some<std::optional<double>>(),
                                              .dropout = some<std::optional<double>>(),
                                              .balance_classes = some<bool>(),
                                              .class_weights = some<std::map<std::string, double>>(),
                                              .scale = some<std::optional<Scale>>(),
                                              .bins = some<std::optional<int>>(),
                                              .precision = some<std::optional<Precision>>(),
                                              .seed = some<std::uint64_t>(),
                                              .importance = some<bool>(),
                                              .compute = some<Compute>(),
                                              .on_progress = some<std::function<bool(const TrainProgress&)>>()})>);
static_assert(is_filled<decltype(TuneAxis{.name = some<std::string>(), .values = some<std::vector<std::string>>()})>);
static_assert(is_filled<decltype(TuneOptions{.training = some<TrainOptions>(),
                                             .axes = some<std::vector<TuneAxis>>(),
                                             .folds = some<int>(),
                                             .trials = some<std::size_t>(),
                                             .halving = some<bool>(),
                                             .checkpoint = some<std::filesystem::path>(),
                                             .cluster = some<Cluster*>(),
                                             .train_winner = some<bool>(),
                                             .on_progress = some<std::function<bool(const TuneProgress&)>>()})>);
static_assert(is_filled<decltype(View{.data = some<void*>(),
                                      .type = some<DType>(),
                                      .shape = some<Shape>(),
                                      .strides = some<Shape>(),
                                      .gpu = some<int>()})>);

static_assert(Members<Array, std::vector<std::string>>::are(&ArrayFile::array, &ArrayFile::notes));
static_assert(Members<std::string, int, std::string>::are(&CpuInfo::name, &CpuInfo::cores, &CpuInfo::instruction_set));
static_assert(Members<int, std::string, int, std::size_t, int, std::size_t, std::size_t, std::size_t, int, int, int,
                      int, std::array<int, 3>, std::array<int, 3>, int,
                      bool>::are(&GpuInfo::index, &GpuInfo::name, &GpuInfo::compute_capability, &GpuInfo::memory,
                                 &GpuInfo::multiprocessors, &GpuInfo::shared_memory_per_block,
                                 &GpuInfo::shared_memory_per_multiprocessor, &GpuInfo::constant_memory,
                                 &GpuInfo::registers_per_block, &GpuInfo::warp_size, &GpuInfo::max_threads_per_block,
                                 &GpuInfo::max_threads_per_multiprocessor, &GpuInfo::max_block_size,
                                 &GpuInfo::max_grid_size, &GpuInfo::clock_mhz, &GpuInfo::has_clusters));
static_assert(Members<CpuInfo, std::vector<GpuInfo>, std::string>::are(&Devices::cpu, &Devices::gpus,
                                                                       &Devices::no_gpu_reason));
static_assert(Members<double, double, std::optional<double>>::are(&FitProgress::fraction, &FitProgress::seconds,
                                                                  &FitProgress::cost));
static_assert(
    Members<std::string, double, std::optional<double>, bool, bool, std::optional<double>, std::optional<double>,
            std::vector<std::pair<double, double>>>::are(&FittedParameter::name, &FittedParameter::value,
                                                         &FittedParameter::standard_error, &FittedParameter::at_bound,
                                                         &FittedParameter::held, &FittedParameter::lower,
                                                         &FittedParameter::upper, &FittedParameter::cost_curve));
static_assert(Members<double, std::vector<double>>::are(&Minimum::cost, &Minimum::values));
static_assert(Members<std::uint64_t, double, std::vector<double>>::are(&GridPoint::index, &GridPoint::cost,
                                                                       &GridPoint::values));
static_assert(Members<std::vector<Axis>, std::uint64_t, std::uint64_t, std::uint64_t, std::vector<GridPoint>,
                      Precision>::are(&GridSearch::axes, &GridSearch::points, &GridSearch::evaluated,
                                      &GridSearch::ruled_out, &GridSearch::best, &GridSearch::precision));
static_assert(Members<Curve, FitStatus, double, std::vector<FittedParameter>, std::vector<std::vector<double>>,
                      std::size_t, std::size_t, std::size_t, double, double, double, SigmaUse, std::vector<Minimum>,
                      GridSearch, Table, std::vector<std::string>, std::vector<std::string>, std::string,
                      FitResult::Seconds>::are(&FitResult::curve, &FitResult::status, &FitResult::cost,
                                               &FitResult::parameters, &FitResult::correlations, &FitResult::rows,
                                               &FitResult::dropped_rows, &FitResult::degrees_of_freedom,
                                               &FitResult::reduced_chi_square, &FitResult::r2, &FitResult::aic,
                                               &FitResult::sigma, &FitResult::rivals, &FitResult::grid,
                                               &FitResult::residuals, &FitResult::warnings, &FitResult::notes,
                                               &FitResult::device, &FitResult::seconds));
static_assert(Members<double, double, double, double>::are(&FitResult::Seconds::total, &FitResult::Seconds::compile,
                                                           &FitResult::Seconds::sweep, &FitResult::Seconds::polish));
static_assert(Members<std::vector<FitMaps::Parameter>, ConstView, ConstView, ConstView, std::optional<Column>,
                      std::vector<Axis>, bool, std::vector<std::string>, std::string, FitMaps::Seconds,
                      std::shared_ptr<void>>::are(&FitMaps::parameters, &FitMaps::cost, &FitMaps::status,
                                                  &FitMaps::iterations, &FitMaps::groups, &FitMaps::searched,
                                                  &FitMaps::was_interrupted, &FitMaps::notes, &FitMaps::device,
                                                  &FitMaps::seconds, &FitMaps::memory));
static_assert(Members<std::string, ConstView, ConstView>::are(&FitMaps::Parameter::name, &FitMaps::Parameter::value,
                                                              &FitMaps::Parameter::standard_error));
static_assert(Members<double, double, double>::are(&FitMaps::Seconds::total, &FitMaps::Seconds::compile,
                                                   &FitMaps::Seconds::fit));
static_assert(Members<std::vector<std::string>, std::uint64_t, std::uint64_t, std::vector<std::string>>::are(
    &GridExtent::columns, &GridExtent::all_rows, &GridExtent::rows, &GridExtent::notes));
static_assert(Members<Table, std::string>::are(&Prediction::table, &Prediction::device));
static_assert(Members<double, bool, bool, int>::are(&NetEpoch::loss, &NetEpoch::was_interrupted,
                                                    &NetEpoch::has_converged, &NetEpoch::evaluations));
static_assert(Members<GridSearch, bool, std::vector<std::string>, std::string, FitResult::Seconds>::are(
    &ShardResult::grid, &ShardResult::was_interrupted, &ShardResult::notes, &ShardResult::device,
    &ShardResult::seconds));
static_assert(Members<int, double, double, std::optional<double>, std::optional<double>>::are(
    &EpochRecord::epoch, &EpochRecord::rate, &EpochRecord::train_loss, &EpochRecord::validation_loss,
    &EpochRecord::test_loss));
static_assert(Members<double, int, double, EpochRecord>::are(&TrainProgress::fraction, &TrainProgress::max_epochs,
                                                             &TrainProgress::seconds, &TrainProgress::epoch));
static_assert(Members<std::string, double, double>::are(&Importance::column, &Importance::fall, &Importance::spread));
static_assert(
    Members<Model, double, Rows, std::size_t, bool, std::optional<double>, std::optional<double>, bool,
            std::vector<double>, double, std::vector<Importance>, std::size_t, std::size_t, int, int, std::uint64_t,
            Stop, std::vector<EpochRecord>, std::string, std::string, Precision, std::vector<std::string>,
            TrainResult::Seconds>::are(&TrainResult::model, &TrainResult::score, &TrainResult::score_on,
                                       &TrainResult::score_rows, &TrainResult::is_optimistic, &TrainResult::test_score,
                                       &TrainResult::out_of_fold_score, &TrainResult::folds_chose_epoch,
                                       &TrainResult::rms_errors, &TrainResult::train_loss, &TrainResult::importance,
                                       &TrainResult::rows, &TrainResult::dropped_rows, &TrainResult::epochs,
                                       &TrainResult::best_epoch, &TrainResult::steps, &TrainResult::stop,
                                       &TrainResult::history, &TrainResult::device, &TrainResult::plan,
                                       &TrainResult::precision, &TrainResult::notes, &TrainResult::seconds));
static_assert(Members<double, double, double>::are(&TrainResult::Seconds::total, &TrainResult::Seconds::compile,
                                                   &TrainResult::Seconds::train));
static_assert(Members<double, double, std::optional<double>, bool>::are(&TuneProgress::fraction, &TuneProgress::seconds,
                                                                        &TuneProgress::best_score,
                                                                        &TuneProgress::is_training_winner));
static_assert(Members<std::uint64_t, std::vector<std::string>, Trial::Status, std::vector<double>, double, double, int,
                      int>::are(&Trial::index, &Trial::values, &Trial::status, &Trial::scores, &Trial::score,
                                &Trial::spread, &Trial::epochs, &Trial::best_epoch));
static_assert(Members<Task, std::vector<TuneAxis>, int, std::vector<Trial>, bool, bool, TrainOptions,
                      std::optional<TrainResult>, std::size_t, std::uint64_t, std::string, std::vector<std::string>,
                      TrainResult::Seconds>::are(&TuneResult::task, &TuneResult::axes, &TuneResult::folds,
                                                 &TuneResult::trials, &TuneResult::is_optimistic,
                                                 &TuneResult::was_interrupted, &TuneResult::best, &TuneResult::winner,
                                                 &TuneResult::nets, &TuneResult::steps, &TuneResult::device,
                                                 &TuneResult::notes, &TuneResult::seconds));

static_assert(count_from_zero(Activation::identity, Activation::relu, Activation::tanh, Activation::sigmoid,
                              Activation::gelu, Activation::silu));
static_assert(count_from_zero(DType::int8, DType::int16, DType::int32, DType::int64, DType::uint8, DType::uint16,
                              DType::uint32, DType::uint64, DType::float32, DType::float64));
static_assert(count_from_zero(Precision::mixed, Precision::f32, Precision::f64));
static_assert(count_from_zero(FitLoss::squares, FitLoss::absolute, FitLoss::huber, FitLoss::poisson));
static_assert(count_from_zero(FitStatus::converged, FitStatus::stalled, FitStatus::iteration_limit,
                              FitStatus::not_polished, FitStatus::interrupted));
static_assert(count_from_zero(SigmaUse::residuals, SigmaUse::absolute, SigmaUse::relative, SigmaUse::poisson));
static_assert(count_from_zero(CurveStatus::converged, CurveStatus::at_bound, CurveStatus::undetermined,
                              CurveStatus::stalled, CurveStatus::iteration_limit, CurveStatus::not_polished,
                              CurveStatus::too_few_samples, CurveStatus::bad_data, CurveStatus::not_finite,
                              CurveStatus::masked, CurveStatus::interrupted));
static_assert(static_cast<int>(CurveStatus::uncertain) == 11);
static_assert(count_from_zero(Task::regression, Task::classification));
static_assert(count_from_zero(Link::identity, Link::exp, Link::logistic, Link::softmax));
static_assert(count_from_zero(Recipe::plain, Recipe::tuned));
static_assert(count_from_zero(Loss::squared, Loss::absolute, Loss::huber, Loss::poisson, Loss::cross_entropy));
static_assert(count_from_zero(Optimizer::adam, Optimizer::adamw, Optimizer::sgd, Optimizer::lbfgs));
static_assert(count_from_zero(Schedule::constant, Schedule::cosine, Schedule::linear, Schedule::inverse_sqrt,
                              Schedule::plateau, Schedule::one_cycle));
static_assert(count_from_zero(Scale::standard, Scale::minmax, Scale::robust, Scale::none));
static_assert(count_from_zero(Stop::epochs, Stop::patience, Stop::interrupted));
static_assert(static_cast<int>(Stop::converged) == 3);
static_assert(count_from_zero(Metric::log_loss, Metric::auc, Metric::accuracy, Metric::rmse, Metric::mae, Metric::r2));
static_assert(count_from_zero(Rows::train, Rows::validation, Rows::test, Rows::out_of_fold));
static_assert(count_from_zero(Trial::Status::finished, Trial::Status::dropped, Trial::Status::unfinished,
                              Trial::Status::diverged));

}  // namespace
}  // namespace kernfit
