#include "core/require.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/npz.hpp"
#include "kernfit/posterior.hpp"

namespace kernfit {

void write_draws(const Posterior& posterior, const std::filesystem::path& path) {
  require<InputError>(posterior.draws > 0, "the chains made no draws, so there are none to write.");
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".npz") {
    std::vector<std::pair<std::string, ConstView>> arrays;
    arrays.reserve(posterior.values.size());
    for (const PosteriorValue& value : posterior.values)
      arrays.emplace_back(value.name, view_of(value.draws.data(), {posterior.chains, posterior.draws}));
    return io::write_npz(arrays, path);
  }
  Table table{.source = "the draws"};
  for (const PosteriorValue& value : posterior.values)
    table.columns.push_back(Column::of_numbers(value.name, value.draws));
  std::vector<double> chains;
  std::vector<double> draws;
  for (int chain = 0; chain < posterior.chains; ++chain) {
    chains.insert(chains.end(), posterior.draws, chain);
    for (int draw = 0; draw < posterior.draws; ++draw) draws.push_back(draw);
  }
  table.columns.insert(table.columns.begin(), {Column::of_numbers(io::unused_name("chain", table), std::move(chains)),
                                               Column::of_numbers(io::unused_name("draw", table), std::move(draws))});
  write_table(table, path, ending == ".tsv" ? '\t' : ',');
}

}  // namespace kernfit
