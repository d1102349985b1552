#include "engine/passes/transport.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/kernels/linear.hpp"
#include "base/kernels/mixture.hpp"
#include "engine/passes/pass.hpp"

namespace wmlr {
namespace {

// Where both laws have a gap, the curvature has no bound. It takes no density as under this, per σ.
constexpr double kLeastTransportDensity = 1e-4;

constexpr std::size_t kOwnSettings = 3;

// The part of a mixture's current interval that has not yet been moved.
struct UnmovedMass {
  PiecewiseLaw intervals;
  std::size_t index = 0;
  double start = intervals[0].start;
  double width = intervals[0].width;

  double density() const { return intervals[index].density; }
  double from_middle() const { return start - intervals[index].start - intervals[index].width / 2; }

  // False at the end of the last interval.
  bool advance(double length, bool finished) {
    start += length;
    width = std::max(0.0, width - length);
    if (finished && ++index < intervals.size()) {
      width = intervals[index].width;
    }
    return index < intervals.size();
  }
};

// Walks up the quantiles r(u) of the witness and q(u) of the model, which are both linear on each
// piece, with the row's response at 0. It returns the row's value, and fills any `loads`. As
// φ'(r) = 2 (r − q), and with μ = r' q' du:
//
//   φ(0) − E_R φ = ∫ 2 (r − q) (u − [r > 0]) dr
//   ∂ W₂²/∂Q = ∫ 2 (r − q) ∂F_Q dq        −∂ dual/∂R = ∫ 2 (u − [r > 0]) ∂F_R dμ
//   ∂ dual/∂Q = ∂ W₂²/∂Q + ∫ 2 (u − [r > 0]) ∂F_Q dμ
template <bool kOfDual>
double transport_row(PiecewiseLaw witness, PiecewiseLaw model, double least_density, Mover mover,
                     std::span<IntervalLoad> loads) {
  UnmovedMass r{witness};
  UnmovedMass q{model};
  // Beyond the witness's ends, the map stays at the model's.
  double value = kOfDual && r.start > 0 ? r.start * (2 * q.start - r.start) : 0;
  double u = 0;
  for (bool more = true; more;) {
    const double r_mass = r.width * r.density();
    const double q_mass = q.width * q.density();
    const bool r_ends = r_mass <= q_mass;
    const double du = std::min(r_mass, q_mass);
    const double across = du > 0 ? du / (r_ends ? q.density() : r.density()) : 0;
    const double dr = r_ends ? r.width : across;
    const double dq = r_ends ? across : q.width;
    const double a = r.start - q.start;
    const double b = a + dr - dq;
    value += du * (a * a + a * b + b * b) / 3;
    double above = 0;  // The share of the piece with r > 0.
    if constexpr (kOfDual) {
      above = r.start >= 0 ? 1 : r.start + dr <= 0 ? 0 : 1 + r.start / dr;
      value += dr * ((a + b) * u + du * (a + 2 * b) / 3 - above * (2 * b + above * (a - b)));
    }
    if (!loads.empty()) {
      // A tail is thin but is no gap, and heavy ones carry much of the dual's gradient.
      const double middle = u + du / 2;
      const double inside = kOfDual ? std::clamp(100 * middle * (1 - middle), 1e-12, 1.0) : 1;
      const double mu =
          std::max(dr, dq) / std::max(inside * least_density, dq > dr ? r.density() : q.density());
      const UnmovedMass& moving = mover == Mover::kWitness ? r : q;
      IntervalLoad& load = loads[moving.index];
      load.curvature += 2 * mu;
      if constexpr (kOfDual) {
        const double length = mover == Mover::kWitness ? dr : dq;
        const double total = 2 * mu * (middle - above);
        load.total += total;
        load.moment += total * (moving.from_middle() + length / 2) +
                       mu * length * (du / 6 - above * (1 - above));
      }
      if (mover == Mover::kModel) {
        load.total += dq * (a + b);
        load.moment += dq * ((a + b) * q.from_middle() + dq * (a + 2 * b) / 3);
      }
    }
    u += du;
    more = r.advance(dr, r_ends);
    more = q.advance(dq, !r_ends) && more;
  }
  return value + (kOfDual && r.start < 0 ? r.start * (2 * q.start - r.start) : 0);
}

// The two mixtures of a query, at the rows of a chunk.
class TransportPair {
 public:
  TransportPair(const Query& query, const Chunk& chunk, Workspace& workspace)
      : split(TransportLayout(query, chunk.dimensions()).model_classes),
        model(mixture_of(query, 0, split)),
        witness(mixture_of(query, split, query.k)),
        priors(workspace.sheet(query.k, chunk.capacity())),
        sigma_terms(workspace.sheet(query.slopes.size(), chunk.capacity())),
        query_(query),
        chunk_(chunk),
        indices_(workspace.sheet(query.k, chunk.capacity())),
        log_totals_(workspace.take(chunk.capacity())) {}

  Rows covariates() const {
    return chunk_.rows().only(chunk_.dimensions().predictors, chunk_.dimensions().covariates);
  }

  void read_chunk() {
    const Rows& rows = chunk_.rows();
    project(rows, query_.indices.data(), indices_);
    project(covariates(), query_.log_priors.data(), priors);
    if (!query_.slopes.empty()) {
      const Dimensions& dimensions = chunk_.dimensions();
      project(rows.only(dimensions.first_parameter_term(), dimensions.parameter_terms),
              query_.settings.data(), sigma_terms);
    }
    for (const Sheet& part : {priors.part(0, split), priors.part(split, query_.k - split)}) {
      softmax(part, rows.count, part, log_totals_, *rows.ahead);
    }
  }

  // Puts the row's response at 0. False if the numbers are out of range.
  bool move_to(std::size_t row) {
    for (std::size_t j = 0; j < query_.k; ++j) {
      HistogramClass& member = j < split ? model.classes[j] : witness.classes[j - split];
      const double* own = &query_.parameters[j * query_.own_parameters()];
      const double* slopes = own + query_.family().own_parameters();
      double shift = 0;
      for (std::size_t term = 0; term < query_.slopes.size(); ++term) {
        shift += slopes[term] * sigma_terms[term][row];
      }
      const double sigma = !query_.slopes.empty() ? std::exp(own[0]) : member.sigma;
      member.eta = -sigma * indices_[j][row];
      member.sigma = sigma * std::exp(shift);
      member.weight = priors[j][row];
    }
    return model.merge() && witness.merge();
  }

  std::size_t split;
  HistogramMixture model;
  HistogramMixture witness;
  Sheet priors;
  Sheet sigma_terms;

 private:
  static HistogramMixture mixture_of(const Query& query, std::size_t first, std::size_t end) {
    const std::size_t own = query.own_parameters();
    const std::size_t of_family = query.family().own_parameters();
    std::vector<HistogramClass> classes;
    for (std::size_t j = first; j < end; ++j) {
      const double shape = std::exp(query.parameters[j * own + of_family - 1]);
      classes.push_back({{query.family(), shape}, std::exp(query.parameters[j * own])});
    }
    return {std::move(classes), of_family};
  }

  const Query& query_;
  const Chunk& chunk_;
  Sheet indices_;
  double* log_totals_;
};

// From each row's local gradient to sums of it times the terms, 1, the terms of σ and the class
// terms.
void add_transport_moments(const Query& query, const Chunk& chunk, const TransportPair& pair,
                           std::size_t row, std::span<const double> gradient, double* sums) {
  const double weight = chunk.weights()[row];
  const std::size_t per_class = query.family().own_parameters() + 2;
  const Rows covariates = pair.covariates();
  for (std::size_t local = 0; local < gradient.size(); ++local) {
    const std::size_t place = local % per_class;
    for (std::size_t term = 0; place == per_class - 1 && term < query.slopes.size(); ++term) {
      *sums++ += weight * gradient[local - place + 1] * pair.sigma_terms[term][row];
    }
    const Rows& columns = place == 0 ? chunk.terms() : covariates;
    const std::size_t count = place == 0 || place == per_class - 1 ? columns.columns : 0;
    const double loading = weight * gradient[local];
    *sums++ += loading;
    for (std::size_t column = 0; column < count; ++column) {
      *sums++ += loading * columns.centred(row, column);
    }
  }
}

template <bool kOfDual>
void sum_transport(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const TransportLayout layout(query, block.dimensions);
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  TransportPair pair(query, chunk, workspace);
  HistogramMixture& moving = layout.mover == Mover::kWitness ? pair.witness : pair.model;
  const double least_density =
      kLeastTransportDensity / std::ranges::max(moving.classes, {}, &HistogramClass::sigma).sigma;
  const bool matrices = layout.detail == TransportDetail::kMatrices;
  std::vector<IntervalLoad> loads(
      layout.detail == TransportDetail::kValue ? 0 : moving.intervals().size());
  std::vector<double> gradient(layout.local);
  while (chunk.advance()) {
    pair.read_chunk();
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      const double weight = chunk.weights()[row];
      if (weight == 0) {
        continue;
      }
      if (!pair.move_to(row)) {
        std::fill_n(sums, layout.size, std::numeric_limits<double>::quiet_NaN());
        return;
      }
      std::ranges::fill(loads, IntervalLoad());
      const double value = transport_row<kOfDual>(pair.witness.intervals(), pair.model.intervals(),
                                                  least_density, layout.mover, loads);
      double term = weight;
      for (std::size_t power = 0; power < 3; ++power, term *= value) {
        sums[TransportLayout::kPowers + power] += term;
        sums[TransportLayout::kSurveyPowers + power] += weight * term;
      }
      if (!loads.empty()) {
        moving.integrate(loads, gradient, weight, matrices ? sums + layout.curvature : nullptr);
        add_transport_moments(query, chunk, pair, row, gradient, sums + TransportLayout::kGradient);
      }
      if (matrices) {
        add_outer_product(gradient, weight, sums + layout.scatter);
      }
    }
  }
}

// A row's value stands in for its gradient, which grows more slowly as the row lies further out.
template <bool kOfDual>
void weigh_by_value(const RowFacts& rows, double* weights) {
  TransportPair pair(rows.query, rows.chunk, rows.workspace);
  pair.read_chunk();
  for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
    const double weight = rows.chunk.weights()[row];
    weights[row] =
        weight > 0 && pair.move_to(row)
            ? weight * transport_row<kOfDual>(pair.witness.intervals(), pair.model.intervals(), 0,
                                              Mover::kModel, {})
            : 0;
  }
}

// A class's sums weigh each row by the class's prior.
template <bool kOfDual>
Disclosure disclosure_of_transport(const Query& query, const Dimensions& /*dimensions*/) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  Disclosure disclosure{.weightings = {{kSum, kTerms, weigh_by_value<kOfDual>}, {kSquare, kAlone}}};
  for (std::size_t j = 0; j < query.k; ++j) {
    disclosure.weightings.push_back({kMembership, kTerms, [j](const RowFacts& rows, double* out) {
                                       TransportPair pair(rows.query, rows.chunk, rows.workspace);
                                       pair.read_chunk();
                                       std::copy_n(pair.priors[j], rows.chunk.rows().count, out);
                                     }});
  }
  return disclosure;
}

// One of the three that follow the terms of σ.
double own_setting(const Query& query, std::size_t place) {
  return query.settings[query.settings.size() - kOwnSettings + place];
}

bool can_transport(const Query& query) {
  const auto whole_within = [&](std::size_t setting, double least, double most) {
    const double value = own_setting(query, setting);
    return value >= least && value <= most && value == std::floor(value);
  };
  const bool is_t = &query.family() == &t_family();
  for (std::size_t at = 1; is_t && at < query.parameters.size(); at += query.own_parameters()) {
    if (!(query.parameters[at] >= std::log(2.0) && query.parameters[at] <= std::log(1e7))) {
      return false;
    }
  }
  return (is_t || &query.family() == &normal_family()) && query.measurement.exact() &&
         !query.has_formula(1) && query.effects == 0 && !query.point_mass &&
         query.settings.size() >= kOwnSettings &&
         whole_within(0, 1, static_cast<double>(query.k) - 1) &&
         whole_within(1, 0, static_cast<double>(TransportDetail::kMatrices)) &&
         whole_within(2, 0, query.kind == QueryKind::kDual ? 1 : 0);
}

// No list has the length that this gives to the settings of an unsound query.
ListSizes transport_lists(const Query& query, const Dimensions& dimensions) {
  ListSizes sizes = mixture_lists(query, dimensions);
  sizes.back() =
      can_transport(query) ? sizes.back() + kOwnSettings : std::numeric_limits<std::size_t>::max();
  return sizes;
}

std::size_t transport_reply_size(const Query& query, const Dimensions& dimensions) {
  return TransportLayout(query, dimensions).size;
}

}  // namespace

double squared_distance(PiecewiseLaw first, PiecewiseLaw second) {
  return transport_row<false>(first, second, 0, Mover::kModel, {});
}

TransportLayout::TransportLayout(const Query& query, const Dimensions& dimensions)
    : model_classes(static_cast<std::size_t>(own_setting(query, 0))),
      detail(static_cast<TransportDetail>(static_cast<int>(own_setting(query, 1)))),
      mover(static_cast<Mover>(static_cast<int>(own_setting(query, 2)))),
      moving_classes(mover == Mover::kWitness ? query.k - model_classes : model_classes),
      local(moving_classes * (query.family().own_parameters() + 2)),
      curvature(kGradient + (detail == TransportDetail::kValue
                                 ? 0
                                 : moving_classes * gradient_width(query, dimensions))),
      scatter(curvature + (detail == TransportDetail::kMatrices ? triangle(local) : 0)),
      size(2 * scatter - curvature) {}

const Pass kTransportPass = {transport_lists, transport_reply_size, sum_transport<false>,
                             disclosure_of_transport<false>};
const Pass kDualPass = {transport_lists, transport_reply_size, sum_transport<true>,
                        disclosure_of_transport<true>};

}  // namespace wmlr
