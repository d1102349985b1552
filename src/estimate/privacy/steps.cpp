#include "estimate/privacy/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace wmlr::privacy {
namespace {

// For normal noise z, the means of r z and of (r² − 1)(z² − 1): √(3/π) and 2√3/π.
constexpr double kRankSlope = 0.9772;
constexpr double kSquaredRankSlope = 2 * std::numbers::sqrt3 / std::numbers::pi;

constexpr double kLongestSigmaStep = 0.7;
constexpr double kUsualWeightStep = 0.2;
constexpr int kSlopeDraws = 200;

Eigen::Map<const Vector> line_of(const PrivateClass& of) {
  return {of.line.data(), to_index(of.line.size())};
}

Index width_of(const Population& population) {
  return to_index(ScoreLayout(population.terms).width);
}

Vector weights_of(const Mixture& mixture) {
  Vector weights(mixture.size());
  std::ranges::transform(mixture, weights.begin(),
                         [](const PrivateClass& of) { return std::exp(of.log_weight); });
  return weights;
}

// Draws rows whose terms are normal, but for any intercept, and have the measured products.
class RowDrawer {
 public:
  explicit RowDrawer(const Population& population)
      : population_(population),
        root_(population.products.isIdentity() ? Matrix() : cholesky_factor(population.products)) {}

  // It returns the law of the response.
  Conditional draw(const PrivateClass& of, double* row) {
    const PublicTerms& terms = population_.terms;
    const RowLayout& at = terms.row_layout;
    Eigen::Map<Vector> t(row, to_index(at.terms));
    std::ranges::generate(t, [this] { return random.normal(); });
    t[0] = terms.layout->terms.intercept ? 1 : t[0];
    if (root_.size() > 0) {
      t = root_ * t;
    }
    row[at.offset()] = terms.plan().offset ? measure(at.offset()) : 0;
    row[at.trials()] = terms.plan().trials ? std::round(std::exp(measure(at.trials()))) : 1;
    row[at.trials()] = std::clamp(row[at.trials()], 1.0, terms.range_of(at.trials()).second);
    const double eta = line_of(of).dot(t) + row[at.offset()];
    const Conditional law{.eta = terms.family->is_discrete() ? std::clamp(eta, -15.0, 15.0) : eta,
                          .sigma = std::exp(of.log_sigma),
                          .trials = row[at.trials()]};
    row[at.response()] = terms.family->draw(law, random);
    return law;
  }

  Random random{1};

 private:
  double measure(std::size_t place) {
    return population_.frame.centre[place] + population_.frame.scale[place] * random.normal();
  }

  const Population& population_;
  Matrix root_;
};

// Of a row of this class, with the gradient s in η: the means of r s, which is −∂r/∂η and about the
// inverse of the class's noise, and of s².
struct RowSlopes {
  double of_rank = 0;
  double information = 0;
};

RowSlopes row_slopes(const PrivateClass& of, const Population& population) {
  const Family& family = *population.terms.family;
  if (family.traits.has_sigma) {
    return {kRankSlope * std::exp(-of.log_sigma), std::exp(-2 * of.log_sigma)};
  }
  RowDrawer drawer(population);
  std::vector<double> row(population.terms.row_layout.size());
  RowSlopes means;
  for (int draw = 0; draw < kSlopeDraws; ++draw) {
    const Conditional law = drawer.draw(of, row.data());
    const double y = row[population.terms.row_layout.response()];
    means.of_rank += rank_of(family, y, law) * (y - family.mean(law)) / kSlopeDraws;
    means.information += std::pow(y - family.mean(law), 2) / kSlopeDraws;
  }
  return {std::max(means.of_rank, 0.02), std::max(means.information, 0.02 * 0.02)};
}

}  // namespace

// A line's part loses the more to its cut, the more its length varies, as with few rows or terms.
double line_slope(const PrivateClass& of, const Population& population) {
  const ScoreLayout layout(population.terms);
  const auto p = static_cast<double>(population.products.rows());
  const double spread = (1 / population.rows_each + 1 / p) * p / (layout.radius * layout.radius);
  return layout.line_factor * std::sqrt(population.rows_each / (1 + spread)) *
         row_slopes(of, population).of_rank;
}

double sigma_slope(const Population& population) {
  return ScoreLayout(population.terms).sigma_factor * kSquaredRankSlope;
}

Mixture first_guess(const Population& population) {
  const PublicTerms& terms = population.terms;
  const std::size_t response = terms.row_layout.response();
  PrivateClass one{std::vector<double>(terms.row_layout.terms)};
  one.line[0] = population.frame.centre[response] /
                (population.frame.turn.empty() ? 1 : population.frame.turn[0]);
  one.log_sigma = terms.family->traits.has_sigma ? std::log(population.frame.scale[response]) : 0;
  return {one};
}

Mixture start_around(const PrivateClass& one, std::size_t k, bool parallel,
                     const Population& population, Random& random) {
  const PublicTerms& terms = population.terms;
  const bool has_sigma = terms.family->traits.has_sigma;
  const double spread = has_sigma
                            ? std::exp(one.log_sigma)
                            : std::min(population.frame.scale[terms.row_layout.response()], 1.0);
  Matrix shifts(one.line.size(), k);
  std::ranges::generate(shifts.reshaped(), [&random] { return random.normal(); });
  if (parallel) {
    shifts *= 0.5 / std::sqrt(static_cast<double>(shifts.rows()));
    shifts.row(0) = RowVector::LinSpaced(to_index(k), -1, 1);
  }
  shifts.colwise() -= Vector(shifts.rowwise().mean());
  shifts *= 0.7 * spread * std::sqrt(static_cast<double>(k)) / shifts.norm();
  Mixture mixture(k, one);
  for (Index j = 0; PrivateClass & each : mixture) {
    Eigen::Map<Vector>(each.line.data(), shifts.rows()) += shifts.col(j++);
    each.log_sigma += has_sigma ? std::log(0.8) : 0;
    each.log_weight = -std::log(static_cast<double>(k));
  }
  return mixture;
}

Matrix scores_from_sums(const Mixture& mixture, const Population& population) {
  const Index width = width_of(population);
  const Vector weights = weights_of(mixture);
  Matrix map = Matrix::Identity(width * weights.size() - 1, width * weights.size());
  for (Index j = 0; j + 1 < weights.size(); ++j) {
    for (Index l = 0; l < weights.size(); ++l) {
      map((j + 1) * width - 1, (l + 1) * width - 1) -= weights[j];
    }
  }
  return map;
}

Vector em_step(const Mixture& mixture, std::span<const double> sums, const Population& population) {
  const ScoreLayout layout(population.terms);
  const Index p = population.products.rows();
  const Index last = to_index(mixture.size()) - 1;
  const Matrix of_class = matrix_from(sums.data(), layout.width, mixture.size());
  const RowVector masses = (of_class.bottomRows(1) / layout.weight_factor)
                               .cwiseMax(kLeastClassWeight * population.people);
  Matrix lines = of_class.topRows(p);
  if (!population.products.isIdentity()) {
    solve_definite(population.products, lines);
  }
  Matrix step(of_class.rows(), of_class.cols());
  for (Index j = 0; const PrivateClass& each : mixture) {
    // A mass that the noise has taken near 0 must not magnify the step.
    const double expected = population.people * std::exp(each.log_weight);
    const double mass = last == 0 ? expected : std::max(masses[j], expected / 2);
    step.col(j).head(p) = lines.col(j) / (mass * line_slope(each, population));
    if (population.terms.family->traits.has_sigma) {
      step(p, j) = std::clamp(of_class(p, j) / (mass * sigma_slope(population)), -kLongestSigmaStep,
                              kLongestSigmaStep);
    }
    step(step.rows() - 1, j) =
        std::log(masses[j] / masses[last]) - (each.log_weight - mixture.back().log_weight);
    ++j;
  }
  return step.reshaped().head(step.size() - 1);
}

Matrix complete_slopes(const Mixture& mixture, const Population& population) {
  const ScoreLayout layout(population.terms);
  const Index width = to_index(layout.width);
  const Index p = population.products.rows();
  const Vector weights = weights_of(mixture);
  Matrix slopes = Matrix::Zero(width * weights.size(), width * weights.size());
  for (Index j = 0; j < weights.size(); ++j) {
    slopes.block(j * width, j * width, p, p) =
        weights[j] * line_slope(mixture[to_size(j)], population) * population.products;
    slopes(j * width + p, j * width + p) = weights[j] * sigma_slope(population);
    for (Index l = 0; l < weights.size(); ++l) {
      slopes((j + 1) * width - 1, (l + 1) * width - 1) =
          layout.weight_factor * weights[j] * ((j == l ? 1 : 0) - weights[l]);
    }
  }
  return slopes.topLeftCorner(slopes.rows() - 1, slopes.rows() - 1);
}

Vector score_units(const Mixture& mixture, const Population& population) {
  Matrix units(width_of(population), mixture.size());
  units.setConstant(sigma_slope(population) / (2 * population.rows_each));
  units.bottomRows(1).setConstant(ScoreLayout(population.terms).weight_factor);
  for (Index j = 0; const PrivateClass& each : mixture) {
    units.col(j++)
        .head(population.products.rows())
        .setConstant(line_slope(each, population) /
                     (population.rows_each * row_slopes(each, population).information));
  }
  return units.reshaped().head(units.size() - 1);
}

Matrix information_of(const Mixture& mixture, const Population& population) {
  return score_units(mixture, population).cwiseInverse().asDiagonal() *
         complete_slopes(mixture, population);
}

// Unlike a rank, a count's own score still shows the way from far beyond the noise.
double length_of(const Vector& step, const Mixture& mixture, const Population& population) {
  const PublicTerms& terms = population.terms;
  const Index p = population.products.rows();
  Vector scaled = step;
  for (Index first = 0; const PrivateClass& each : mixture) {
    const Vector line = step.segment(first, p);
    const double slope = terms.is_private || terms.family->traits.has_sigma
                             ? row_slopes(each, population).of_rank
                             : 1;
    scaled.segment(first, p).setConstant(std::sqrt(line.dot(population.products * line)) * slope);
    first += width_of(population);
  }
  return scaled.cwiseAbs().maxCoeff();
}

double noise_in_line(const PrivateClass& of, const Population& population, double noise) {
  return noise * std::sqrt(static_cast<double>(of.line.size())) *
         row_slopes(of, population).of_rank /
         (population.people * std::exp(of.log_weight) * line_slope(of, population));
}

Vector shrunk(Vector step, const Mixture& mixture, const Population& population, double noise) {
  const ScoreLayout layout(population.terms);
  const Index p = population.products.rows();
  const Vector of_mean = noise / population.people / weights_of(mixture).array();
  const auto kept = [](double ratio) { return 1 / (1 + ratio * ratio); };
  for (Index j = 0; j < of_mean.size() && noise > 0; ++j) {
    const Index first = j * to_index(layout.width);
    step.segment(first, p) *= kept(noise_in_line(mixture[to_size(j)], population, noise));
    if (population.terms.family->traits.has_sigma) {
      step[first + p] *= kept(of_mean[j] / sigma_slope(population) / kLongestSigmaStep);
    }
    if (j + 1 < of_mean.size()) {
      step[first + to_index(layout.width) - 1] *=
          kept(std::hypot(of_mean[j], of_mean[of_mean.size() - 1]) / layout.weight_factor /
               kUsualWeightStep);
    }
  }
  return step;
}

Mixture shifted(Mixture mixture, const Vector& step, const Population& population) {
  const Index p = population.products.rows();
  const Index width = width_of(population);
  for (Index first = 0; PrivateClass & each : mixture) {
    Eigen::Map<Vector>(each.line.data(), p) += step.segment(first, p);
    each.log_sigma += population.terms.family->traits.has_sigma ? step[first + p] : 0;
    first += width;
    each.log_weight += first <= step.size() ? step[first - 1] : 0;
  }
  return mixture;
}

Mixture moved(Mixture mixture, const Vector& step, const Population& population) {
  return normalised(shifted(std::move(mixture), step, population));
}

Mixture normalised(Mixture mixture) {
  Vector weights = weights_of(mixture);
  weights = (weights / weights.sum()).cwiseMax(kLeastClassWeight);
  for (Index j = 0; PrivateClass & each : mixture) {
    each.log_weight = std::log(weights[j++] / weights.sum());
  }
  return mixture;
}

Rehearsal rehearse(const Mixture& mixture, const Population& population, std::size_t people) {
  const PublicTerms& terms = population.terms;
  const RowLayout& at = terms.row_layout;
  const ScoreLayout layout(terms);
  const Index width = to_index(layout.width);
  const Vector weights = weights_of(mixture);
  const PrivateQuery query{.sum = Sum::kScores, .mixtures = {mixture}};
  RowDrawer drawer(population);
  Person person(terms);
  const Frame as_drawn{std::vector(at.size(), 0.0), std::vector(at.size(), 1.0)};
  Matrix parts(width * weights.size(), people);
  Matrix gradients = Matrix::Zero(parts.rows(), parts.cols());
  std::vector<double> rows;
  for (Index index = 0; index < parts.cols(); ++index) {
    // Each class gets its exact share of the people.
    std::size_t own = 0;
    for (double rest = (static_cast<double>(index) + 0.5) / static_cast<double>(people);
         own + 1 < mixture.size() && (rest -= weights[to_index(own)]) > 0;) {
      ++own;
    }
    const auto count = static_cast<std::size_t>(population.rows_each + drawer.random.uniform());
    rows.resize(count * at.size());
    for (std::size_t row = 0; row < count; ++row) {
      drawer.draw(mixture[own], &rows[row * at.size()]);
    }
    person.take(rows, as_drawn);
    person.write_part(query, {parts.col(index).data(), to_size(parts.rows())});
    for (Index j = 0; j < weights.size(); ++j) {
      double* gradient = &gradients(j * width, index);
      const double chance = parts((j + 1) * width - 1, index) / layout.weight_factor;
      for (std::size_t row = 0; row < count && chance > 0; ++row) {
        const double* cells = &rows[row * at.size()];
        const Conditional law = person.law_in(mixture[to_size(j)], row);
        const double residual = (cells[at.response()] - terms.family->mean(law)) / law.sigma;
        for (std::size_t term = 0; term < at.terms; ++term) {
          gradient[term] += chance * residual / law.sigma * cells[term];
        }
        gradient[at.terms] += chance * (residual * residual - 1);
      }
      gradient[width - 1] = chance - weights[j];  // Without a σ it takes the same place.
    }
  }
  const Matrix of_theta = gradients.topRows(gradients.rows() - 1);
  const Matrix scores = terms.is_private
                            ? Matrix(scores_from_sums(mixture, population) * parts)
                            : Matrix(score_units(mixture, population).asDiagonal() * of_theta);
  const Matrix mean = scores / static_cast<double>(people);
  return {mean * Matrix(of_theta.transpose()), mean * Matrix(scores.transpose())};
}

}  // namespace wmlr::privacy
