#include "estimate/privacy/rota.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace wmlr::privacy {

Rota::Rota(std::size_t agents, double share, std::uint64_t seed)
    : order_(agents),
      each_(
          static_cast<std::size_t>(std::max(1.0, std::round(share * static_cast<double>(agents))))),
      random_(seed, 1),
      heard_(agents) {
  std::iota(order_.begin(), order_.end(), 0);
}

bool Rota::begin_step(std::size_t parts, bool afresh) {
  const bool begins_lap = afresh || turn_ == turns();
  if (begins_lap) {
    for (std::size_t left = agents(); left > 1; --left) {
      std::swap(order_[left - 1], order_[random_.below(left)]);
    }
    for (std::span rest(order_); !rest.empty(); rest = rest.subspan(std::min(each_, rest.size()))) {
      std::ranges::sort(rest.first(std::min(each_, rest.size())));
    }
    heard_before_ = std::exchange(heard_, std::vector<bool>(agents()));
    step_ = turn_ = 0;
  }
  end_of_step_ = ++step_ * turns() / parts;
  return begins_lap;
}

std::span<const std::size_t> Rota::asked() const {
  const std::span rest = std::span(order_).subspan(asked_so_far().size());
  return rest.first(std::min(each_, rest.size()));
}

std::span<const std::size_t> Rota::asked_so_far() const {
  return std::span(order_).first(std::min(turn_ * each_, agents()));
}

std::size_t Rota::missed() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(asked_so_far(), [this](std::size_t agent) { return !heard_[agent]; }));
}

double Rota::turnover() const {
  const auto changed = std::ranges::count_if(
      asked_so_far(), [this](std::size_t agent) { return heard_[agent] != heard_before_[agent]; });
  return static_cast<double>(changed) / static_cast<double>(agents());
}

int Pace::steps(int usual) const {
  return std::max(1, static_cast<int>(std::lround(multiple * usual)));
}

int Pace::laps(int steps) const { return 1 + (steps - 1) / static_cast<int>(steps_in_lap); }

}  // namespace wmlr::privacy
