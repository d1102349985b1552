#include "engine/privacy/parts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/privacy/bounded_rows.hpp"

namespace wmlr::privacy {
namespace {

// Against 1 for a line of a few terms. The total variance is least if each block's squared share is
// as the root of its entries, so these fall with the fourth root of any more terms.
constexpr double kFewTerms = 5;
constexpr double kSigmaShare = 0.2;
constexpr double kWeightShare = 0.3;

constexpr double kLargestLink = 30;  // Beyond it a count's tails would be slow, and no different.
constexpr double kLargestDrawnLink = 15;
constexpr double kLeastChance = 1e-9;
constexpr double kPullStep = 0.5;  // Of a tilt, between the two models whose samples are compared.

double product_of(const double* a, const double* b, std::size_t size) {
  return std::transform_reduce(a, a + size, b, 0.0);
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

double probe_radius(std::size_t terms, std::size_t probes) {
  return 2 * reach_of(terms) * std::sqrt(static_cast<double>(probes));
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

// The noise must hide the longest part, so a line's is cut to about its usual length. That biases
// nothing only if the ranks are symmetric, which a count's are not. r² − 1 is at most 2.
ScoreLayout::ScoreLayout(const PublicTerms& terms)
    : width(terms.row_layout.terms + terms.family->own_parameters() + 1) {
  const auto p = static_cast<double>(terms.row_layout.terms);
  const bool has_sigma = terms.family->traits.has_sigma;
  radius = has_sigma
               ? std::sqrt(p)
               : reach_of(terms.row_layout.terms) * (terms.grouped() ? 1 : std::numbers::sqrt3);
  const double beside_line = std::pow(std::min(kFewTerms / p, 1.0), 0.25);
  const double sigma_share = has_sigma ? kSigmaShare * beside_line : 0;
  const double length = std::hypot(1.0, 2 * sigma_share, kWeightShare * beside_line);
  line_factor = 1 / (radius * length);
  sigma_factor = sigma_share / length;
  weight_factor = kWeightShare * beside_line / length;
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
    case Sum::kProbes:
      return query.mixtures[0].size() * terms.row_layout.terms;
    case Sum::kCritic:
      return 2 * query.mixtures[0].size() * ScoreLayout(terms).width;
    case Sum::kStatistics:
      return query.mixtures[0].size() *
             (ScoreLayout(terms).width + pairs_among(terms.row_layout.terms + 1));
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

void Person::write_products(double weight, std::span<double> part) const {
  const std::size_t p = terms_.row_layout.terms;
  const double factor = weight / (reach_of(p) * reach_of(p) * static_cast<double>(rows()));
  for (std::size_t row = 0; row < rows(); ++row) {
    const double* t = framed(row);
    for (std::size_t a = 0, entry = 0; a < p; ++a) {
      const double first = factor * weights_[row] * t[a];
      for (std::size_t b = 0; b < a; ++b) {
        part[entry++] += std::numbers::sqrt2 * first * t[b];
      }
      part[entry++] += first * t[a];
    }
  }
}

void Person::write_class_products(std::span<double> part) const {
  const std::size_t size = part.size() / chances_.size();
  for (std::size_t j = 0; j < chances_.size(); ++j) {
    if (chances_[j] > kLeastChance) {
      write_products(chances_[j], part.subspan(j * size, size));
    }
  }
}

void Person::write_probes(const Mixture& probes, std::span<double> part) const {
  const std::size_t p = terms_.row_layout.terms;
  const double factor = 1 / (probe_radius(p, probes.size()) * static_cast<double>(rows()));
  for (std::size_t row = 0; row < rows(); ++row) {
    const double* t = framed(row);
    for (std::size_t j = 0; j < probes.size(); ++j) {
      const double along = factor * weights_[row] * product_of(probes[j].line.data(), t, p);
      for (std::size_t term = 0; term < p; ++term) {
        part[j * p + term] += along * t[term];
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

// A central difference. Both models draw each class's responses at the same quantiles, which come
// from a hash of the person's own rows.
void Person::write_pull(const Mixture& mixture, const Mixture& tilt, std::span<double> part) {
  const RowLayout& at = terms_.row_layout;
  std::uint64_t hash = 0;
  for (const double cell : raw_) {
    hash = scramble(hash + std::bit_cast<std::uint64_t>(cell));
  }
  for (const double step : {-kPullStep / 2, kPullStep / 2}) {
    Mixture drawer = mixture;
    double total = 0;
    for (std::size_t j = 0; j < drawer.size(); ++j) {
      std::ranges::transform(drawer[j].line, tilt[j].line, drawer[j].line.begin(),
                             [step](double own, double change) { return own + step * change; });
      drawer[j].log_sigma += step * tilt[j].log_sigma;
      total += std::exp(drawer[j].log_weight += step * tilt[j].log_weight);
    }
    for (Random random(hash); const PrivateClass& each : drawer) {
      for (std::size_t row = 0; row < rows(); ++row) {
        Conditional law = law_in(each, row);
        law.eta = terms_.family->is_discrete() ? std::min(law.eta, kLargestDrawnLink) : law.eta;
        framed_[row * at.size() + at.response()] =
            terms_.family->quantile(Tail::kLower, random.uniform(), law);
      }
      spare_.assign(part.size(), 0);
      write_scores(mixture, spare_);
      const double factor = std::exp(each.log_weight) / total / (2 * step);
      std::ranges::transform(part, spare_, part.begin(),
                             [factor](double sum, double own) { return sum + factor * own; });
    }
  }
  for (std::size_t place = at.response(); place < raw_.size(); place += at.size()) {
    framed_[place] = raw_[place];
  }
  cut_to_length(part, 1);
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
      return write_products(1, part);
    case Sum::kScores:
      return write_scores(query.mixtures[0], part);
    case Sum::kContests:
      return write_contests(query.mixtures, part);
    case Sum::kProbes:
      return write_probes(query.mixtures[0], part);
    case Sum::kCritic:
    case Sum::kStatistics:
      break;
  }
  const std::size_t scores = query.mixtures[0].size() * layout_.width;
  write_scores(query.mixtures[0], part.first(scores));
  query.sum == Sum::kCritic ? write_pull(query.mixtures[0], query.mixtures[1], part.subspan(scores))
                            : write_class_products(part.subspan(scores));
  for (std::size_t entry = 0; entry < part.size(); ++entry) {
    part[entry] *= entry < scores ? kScoresFactor : kSequelFactor;
  }
}

}  // namespace wmlr::privacy
