#include "posterior_flags.hpp"

namespace kernfit::cli {

void PosteriorFlags::add_to(Arguments& arguments, std::string& draws_path) {
  const auto add = [&](const std::string& flag, const std::string& kind, const std::string& help,
                       const Arguments::Setter& set) {
    arguments.option(flag, kind, help, [this, flag, set](const std::string& text) {
      given_ = flag;
      set(text);
    });
  };
  arguments.group("Posterior");
  arguments.flag("--posterior", "Sample the posterior too, with a flat prior over each range", is_wanted_);
  add("--prior", "TEXT",
      "As in 'a ~ normal(1, 0.5)'; or lognormal, cauchy, student_t, exponential, gamma or beta [flat]",
      [this](const std::string& text) { options_.priors.push_back(text); });
  add("--ess", "N", "The effective draws to reach [1000, or 200 for each of many curves]",
      [this](const std::string& text) { options_.ess = parse_int("--ess", text); });
  add("--seed", "N", "Of the chains' random numbers [0]",
      [this](const std::string& text) { options_.seed = parse_count("--seed", text, UINT64_MAX); });
  add("--draws", "FILE", "A single fit's draws, by chain and draw, as CSV or .npz [none]",
      [&draws_path](const std::string& text) { draws_path = text; });
}

void PosteriorFlags::apply_to(FitOptions& options) const {
  if (is_wanted_) options.posterior = options_;
  if (!is_wanted_ && !given_.empty()) throw OptionError(given_ + " needs --posterior.");
}

}  // namespace kernfit::cli
