// What an exporter needs: a model's contents, and the input rule as an expression.
#include "bindings.hpp"
#include "mlp/model/model_data.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::python {
namespace {

// Records the operations that are done to it, under ONNX's names: a tuple of an operator and its operands, or else a
// number or a variable's name.
struct Traced {
  nb::object tree;

  template <class... Operands>
  static Traced of(const char* operation, const Operands&... operands) {
    return {nb::make_tuple(operation, operands.tree...)};
  }
  Traced operator-() const { return of("Neg", *this); }
  Traced operator-(const Traced& other) const { return of("Sub", *this, other); }
  Traced operator*(const Traced& other) const { return of("Mul", *this, other); }
  Traced operator<(const Traced& other) const { return of("Less", *this, other); }
  Traced operator>(const Traced& other) const { return of("Greater", *this, other); }
  Traced operator==(const Traced& other) const { return of("Equal", *this, other); }
};

}  // namespace
}  // namespace kernfit::python

template <>
struct kernfit::mlp::Math<kernfit::python::Traced> {
  using Value = python::Traced;

  static Value of(double constant) { return {nanobind::float_(constant)}; }
  static Value select(const Value& test, const Value& yes, const Value& no) {
    return Value::of("Where", test, yes, no);
  }
  static Value is_nan(const Value& z) { return Value::of("IsNaN", z); }
  static Value clamp(const Value& z, const Value& low, const Value& high) {
    return Value::of("Min", Value::of("Max", z, low), high);
  }
  static Value abs(const Value& z) { return Value::of("Abs", z); }
  static Value floor(const Value& z) { return Value::of("Floor", z); }
};

namespace kernfit::python {
namespace {

nb::object input_expression(bool has_categories) {
  const auto variable = [](const char* name) { return Traced{nb::str(name)}; };
  const mlp::InputRule<Traced> rule{variable("offset"), variable("gain"), variable("limit"), variable("if_missing")};
  return (has_categories ? mlp::make_input(rule, variable("value")) : mlp::make_input<false>(rule, variable("value")))
      .tree;
}

nb::dict describe_member(const mlp::Member& member, double share) {
  nb::list rules;
  nb::list scalings;
  for (const auto& [column, rule] : member.transform.inputs)
    rules.append(nb::make_tuple(column, rule.offset, rule.gain, rule.limit, rule.if_missing));
  for (const auto& [offset, spread] : member.transform.targets) scalings.append(nb::make_tuple(offset, spread));
  nb::dict net;
  net["weights"] = to_numpy(member.weights);
  net["sizes"] = member.net.sizes;
  net["activation"] = mlp::name_in(mlp::activation_names, member.net.activation);
  net["share"] = share;
  net["inputs"] = rules;
  net["targets"] = scalings;
  return net;
}

nb::dict model_contents(const Model& model) {
  const mlp::ModelData& data = mlp::ModelData::of(model);
  nb::list features;
  nb::list nets;
  for (const mlp::Feature& feature : data.encoding.columns()) {
    const mlp::Scaling& storage = feature.numbers.storage;
    features.append(nb::make_tuple(feature.name, feature.categories, storage.offset, storage.spread));
  }
  nb::list cycles;
  for (const mlp::Feature& feature : data.encoding.features) {
    if (const mlp::Cycle* cycle = feature.cycle)
      cycles.append(nb::make_tuple(feature.name, cycle->unit_seconds, cycle->period, cycle->start, cycle->is_stepped));
  }
  double shares = 0;
  for (const mlp::Member& member : data.members) shares += member.share;
  for (const mlp::Member& member : data.members) nets.append(describe_member(member, member.share / shares));
  if (!data.trend.empty()) nets.append(describe_member(mlp::trend_as_net(data.trend), 1));
  const mlp::Objective objective = data.members[0].net.objective;
  nb::dict contents;
  contents["features"] = features;
  contents["nets"] = nets;
  contents["cycles"] = cycles;
  contents["dtype"] = data.is_double ? "float64" : "float32";
  contents["link"] = objective == mlp::Objective::softmax    ? "softmax"
                     : objective == mlp::Objective::logistic ? "logistic"
                     : objective == mlp::Objective::poisson
                         ? "exp"
                         : mlp::name_in(mlp::activation_names, data.members[0].net.output_activation);
  return contents;
}

}  // namespace

void bind_exporting(nb::module_& module) {
  module.def("input_expression", input_expression);
  module.def("model_contents", model_contents);
}

}  // namespace kernfit::python
