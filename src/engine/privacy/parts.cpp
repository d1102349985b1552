#include "engine/privacy/parts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/privacy/bounded_rows.hpp"

namespace wmlr::privacy {
namespace {

// Against 1 for the line, whose many coefficients need most of the budget.
constexpr double kSigmaShare = 0.2;
constexpr double kWeightShare = 0.3;

constexpr double kLargestLink = 30;  // Beyond it a count's tails would be slow, and no different.
constexpr double kLeastChance = 1e-9;

double product_of(const double* a, const double* b, std::size_t size) {
  return std::inner_product(a, a + size, b, 0.0);
}

std::size_t pairs_among(std::size_t count) { return count * (count - 1) / 2; }

}  // namespace

double reach_of(std::size_t terms) {
  const auto p = static_cast<double>(terms);
  return std::sqrt(p + std::sqrt(2 * p) + 1);
}

double spread_radius(const PublicTerms& terms) {
  return std::sqrt(2.5 * static_cast<double>(terms.row_layout.size()));
}

double rank_of(const Family& family, double y, const Conditional& at) {
  const double below = family.is_discrete() ? family.probability(Tail::kLower, y - 1, at) +
                                                  std::exp(family.log_density(y, at)) / 2
                                            : family.probability(Tail::kLower, y, at);
  return 2 * std::numbers::sqrt3 * (below - 0.5);
}

void cut_to_length(std::span<double> vector, double length) {
  const double own = std::sqrt(product_of(vector.data(), vector.data(), vector.size()));
  if (!(own <= length)) {
    for (double& entry : vector) {
      entry = std::isfinite(own) ? entry * (length / own) : 0;
    }
  }
}

// r² − 1 is at most 2.
ScoreLayout::ScoreLayout(const PublicTerms& terms)
    : width(terms.row_layout.terms + terms.family->own_parameters() + 1),
      radius(reach_of(terms.row_layout.terms) * (terms.grouped() ? 1 : std::numbers::sqrt3)) {
  const double sigma_share = terms.family->traits.has_sigma ? kSigmaShare : 0;
  const double length = std::hypot(1.0, 2 * sigma_share, kWeightShare);
  line_factor = 1 / (radius * length);
  sigma_factor = sigma_share / length;
  weight_factor = kWeightShare / length;
}

std::size_t part_size(const PrivateQuery& query, const PublicTerms& terms) {
  switch (query.sum) {
    case Sum::kPeople:
      return terms.grouped() ? 2 : 1;
    case Sum::kSpreads:
      return 2 * terms.row_layout.size();
    case Sum::kProducts:
      return pairs_among(terms.row_layout.terms + 1);
    case Sum::kScores:
      return query.mixtures[0].size() * ScoreLayout(terms).width;
    default:
      return pairs_among(query.mixtures.size());
  }
}

void Person::take(std::span<const double> rows, const Frame& frame) {
  framed_.assign(rows.begin(), rows.end());
  weights_.resize(rows.size() / terms_.row_layout.size());
  raw_ = rows;
  frame_ = &frame;
  const std::size_t p = terms_.row_layout.terms;
  const double reach = reach_of(p);
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    double* t = &framed_[row * terms_.row_layout.size()];
    for (std::size_t term = 0; term < p; ++term) {
      t[term] = (t[term] - frame.centre[term]) / frame.scale[term];
    }
    if (!frame.turn.empty()) {
      spare_.assign(t, t + p);
      for (std::size_t term = 0; term < p; ++term) {
        t[term] = product_of(&frame.turn[term * p], spare_.data(), p);
      }
    }
    weights_[row] = std::min(1.0, reach * reach / product_of(t, t, p));
  }
}

Conditional Person::law_in(const PrivateClass& of, std::size_t row) const {
  const RowLayout& at = terms_.row_layout;
  const double eta = product_of(of.line.data(), framed(row), at.terms) + framed(row)[at.offset()];
  return {.eta = terms_.family->is_discrete()
                     ? std::fmin(std::fmax(eta, -kLargestLink), kLargestLink)
                     : eta,
          .sigma = std::exp(of.log_sigma),
          .trials = framed(row)[at.trials()]};
}

double Person::classify(const Mixture& mixture) {
  chances_.clear();
  for (const PrivateClass& each : mixture) {
    double& log_joint = chances_.emplace_back(each.log_weight);
    for (std::size_t row = 0; row < rows(); ++row) {
      log_joint +=
          terms_.family->log_density(framed(row)[terms_.row_layout.response()], law_in(each, row));
    }
  }
  const double most = std::ranges::max(chances_);
  double total = 0;
  for (double& chance : chances_) {
    total += chance = std::exp(chance - most);
  }
  for (double& chance : chances_) {
    chance /= total;
  }
  return most + std::log(total);
}

void Person::write_spreads(std::span<double> part) const {
  const RowLayout& at = terms_.row_layout;
  const double factor = 1 / (spread_radius(terms_) * static_cast<double>(rows()));
  for (std::size_t row = 0; row < rows(); ++row) {
    const double* cells = &raw_[row * at.size()];
    const double trials = std::max(cells[at.trials()], 1.0);
    for (std::size_t place = 0; place < at.size(); ++place) {
      const double measure =
          place == at.response()
              ? terms_.family->working_response(cells[place], trials) - cells[at.offset()]
          : place == at.trials() ? std::log(trials)
                                 : cells[place];
      const double z = (measure - frame_->centre[place]) / frame_->scale[place];
      part[2 * place] += factor * z;
      part[2 * place + 1] += factor * (z * z - 1) / 2;
    }
  }
}

void Person::write_products(std::span<double> part) const {
  const std::size_t p = terms_.row_layout.terms;
  const double factor = 1 / (reach_of(p) * reach_of(p) * static_cast<double>(rows()));
  for (std::size_t row = 0; row < rows(); ++row) {
    const double* t = framed(row);
    for (std::size_t a = 0, entry = 0; a < p; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        part[entry++] += factor * weights_[row] * t[a] * t[b] * (b < a ? std::numbers::sqrt2 : 1);
      }
    }
  }
}

void Person::write_scores(const Mixture& mixture, std::span<double> part) {
  classify(mixture);
  const std::size_t p = terms_.row_layout.terms;
  const auto m = static_cast<double>(rows());
  for (std::size_t j = 0; j < mixture.size(); ++j) {
    if (!(chances_[j] > kLeastChance)) {
      continue;
    }
    const std::span own = part.subspan(j * layout_.width, layout_.width);
    double squares = 0;
    for (std::size_t row = 0; row < rows(); ++row) {
      const double* t = framed(row);
      const double rank =
          rank_of(*terms_.family, t[terms_.row_layout.response()], law_in(mixture[j], row));
      squares += rank * rank - 1;
      const double factor = weights_[row] * rank / std::sqrt(m);
      for (std::size_t term = 0; term < p; ++term) {
        own[term] += factor * t[term];
      }
    }
    cut_to_length(own.first(p), layout_.radius);
    for (double& entry : own.first(p)) {
      entry *= chances_[j] * layout_.line_factor;
    }
    own[p] = chances_[j] * layout_.sigma_factor * squares / m;
    own.back() = chances_[j] * layout_.weight_factor;  // Without a σ it takes the same place.
  }
}

void Person::write_contests(std::span<const Mixture> mixtures, std::span<double> part) {
  spare_.clear();
  for (std::size_t entry = 0; const Mixture& mixture : mixtures) {
    const double own = classify(mixture);
    for (const double earlier : spare_) {
      part[entry++] = std::tanh((own - earlier) / 2) / std::sqrt(static_cast<double>(part.size()));
    }
    spare_.push_back(own);
  }
}

void Person::write_part(const PrivateQuery& query, std::span<double> part) {
  std::ranges::fill(part, 0);
  switch (query.sum) {
    case Sum::kPeople:
      part[0] = 1 / std::sqrt(static_cast<double>(part.size()));
      if (terms_.grouped()) {
        part[1] = part[0] * (2 * std::log(rows()) / std::log(kMostRowsOfPerson) - 1);
      }
      return;
    case Sum::kSpreads:
      return write_spreads(part);
    case Sum::kProducts:
      return write_products(part);
    case Sum::kScores:
      return write_scores(query.mixtures[0], part);
    case Sum::kContests:
      return write_contests(query.mixtures, part);
  }
}

}  // namespace wmlr::privacy
