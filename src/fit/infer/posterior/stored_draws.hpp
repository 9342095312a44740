// The host's access to the draws that a back end holds.
#pragma once

#include "fit/infer/posterior/backend.hpp"

namespace kernfit::fitting::sampling {

template <class Real>
Real* store_of(Backend<Real>& backend, u32 curve) {
  const Workspace<Real>& work = backend.workspace();
  return work.records + curve * work.record.pitch + work.record.store;
}

template <class Real>
std::vector<Real> fetch_store(Backend<Real>& backend, const Sizes& sizes, u32 curve) {
  const Record& record = backend.workspace().record;
  std::vector<Real> store(static_cast<std::size_t>(record.chains) * record.draws * sizes.draw_pitch());
  backend.copy(store.data(), store_of(backend, curve), store.size());
  return store;
}

// For each reported value, one chain after another.
template <class Real>
std::vector<std::vector<double>> read_draws(Backend<Real>& backend, const Sizes& sizes, u32 curve) {
  const Record& record = backend.workspace().record;
  const std::vector<Real> store = fetch_store(backend, sizes, curve);
  const std::size_t count = store.size() / sizes.draw_pitch();
  std::vector draws(sizes.reported(), std::vector<double>(count));
  for (std::size_t at = 0; at < count; ++at) {
    for (int value = 0; value < sizes.reported(); ++value)
      draws[value][at % record.chains * record.draws + at / record.chains] =
          store[at * sizes.draw_pitch() + sizes.free + 1 + value];
  }
  return draws;
}

// Only their reported values, as the two may have different origins.
template <class Real>
void take_draws(Backend<Real>& to, Backend<Real>& from, const Sizes& sizes, u32 curve,
                const std::vector<bool>& is_taken) {
  std::vector<Real> own = fetch_store(to, sizes, curve);
  const std::vector<Real> other = fetch_store(from, sizes, curve);
  for (std::size_t at = 0; at < is_taken.size(); ++at) {
    const std::size_t first = at * sizes.draw_pitch() + sizes.free + 1;
    if (is_taken[at]) std::copy_n(&other[first], sizes.reported(), &own[first]);
  }
  to.copy(store_of(to, curve), own.data(), own.size());
}

}  // namespace kernfit::fitting::sampling
