// What one person adds to each sum of a private fit. Each part is meant to have a length of at most
// 1, and clipped_sums.hpp makes sure of that whatever the query holds.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/privacy/public_terms.hpp"

namespace wmlr::privacy {

// A row's measures are its terms, its working response less its offset, its offset, and the log of
// its trials. A frame takes each to z = (measure − centre)/scale, and the terms on to t = turn z,
// which should have about the identity for their second moments.
struct Frame {
  std::vector<double> centre;
  std::vector<double> scale;
  std::vector<double> turn = {};  // Row by row. If empty, t = z.
};

struct PrivateClass {
  std::vector<double> line;  // On t.
  double log_sigma = 0;
  double log_weight = 0;
};
using Mixture = std::vector<PrivateClass>;

// With p terms, a row counts for ω = min(1, R²/|t|²), where R² = p + √(2p) + 1. So ω t has a length
// of at most R, and ω t tᵀ of at most R². Since ω depends on the terms alone, it biases nothing.
enum class Sum : std::uint8_t {
  // 1 and, for a group, the log of its rows, from −1 to 1. Both are then over √2.
  kPeople,

  // The person's mean of z and of (z² − 1)/2 for each measure, over spread_radius().
  kSpreads,

  // The lower triangle of their mean of ω t tᵀ/R², times √2 off the diagonal.
  kProducts,

  // For each class, the chance w that the person is in it, times the entries of ScoreLayout. A
  // row's rank r = √12 (P(Y < y) + P(Y = y)/2 − ½) is within ±√3, and has a mean of exactly 0 in
  // its own class in any family. So the sums have a mean of 0 at the truth.
  kScores,

  // For each two mixtures, a before b, (f_b − f_a)/(f_b + f_a) of the person's likelihoods, over
  // the root of the number of pairs. Its mean is negative if a is the truth, and positive if b is.
  kContests,

  // For each line v of a mixture, the mean of ω t (t·v), over probe_radius().
  kProbes,

  // For WMLR: kScores, and then their pull. That is how the scores of the model's own samples, at
  // this person's terms, change as the model that draws them moves along the second mixture.
  kCritic,

  // For EM: kScores, and then for each class w times kProducts.
  kStatistics,
};

// In the last two, the scores and what follows them are times these, whose squares add to 1.
inline constexpr double kScoresFactor = 0.8;
inline constexpr double kSequelFactor = 0.6;

struct PrivateQuery {
  Sum sum = Sum::kPeople;
  double rho = 0;  // What it costs, and so how much noise it gets.
  std::vector<Mixture> mixtures = {};
};

// The entries of a class, for a person of m rows:
//   Σ ω r t/√m, for the line, cut to `radius`
//   the mean of r² − 1, for σ, if the family has it
//   1, for the weight
// Each is times its factor. Then the chances add to 1, so the length is at most 1 whatever k is.
struct ScoreLayout {
  explicit ScoreLayout(const PublicTerms& terms);

  std::size_t width;
  double radius;
  double line_factor;
  double sigma_factor;
  double weight_factor;
};

double reach_of(std::size_t terms);  // R
double spread_radius(const PublicTerms& terms);
double probe_radius(std::size_t terms, std::size_t probes);
double rank_of(const Family& family, double y, const Conditional& at);

std::size_t part_size(const PrivateQuery& query, const PublicTerms& terms);

// One person's rows, in a frame. The terms must outlive it.
class Person {
 public:
  explicit Person(const PublicTerms& terms) : terms_(terms), layout_(terms) {}

  // The rows are as in RowLayout. They and the frame must last while their parts are written.
  void take(std::span<const double> rows, const Frame& frame);

  void write_part(const PrivateQuery& query, std::span<double> part);

  // Of a row, in a class.
  Conditional law_in(const PrivateClass& of, std::size_t row) const;

 private:
  std::size_t rows() const { return weights_.size(); }
  const double* framed(std::size_t row) const { return &framed_[row * terms_.row_layout.size()]; }

  // The log-likelihood. It leaves each class's chance in chances_.
  double classify(const Mixture& mixture);

  void write_spreads(std::span<double> part) const;
  void write_products(double weight, std::span<double> part) const;
  void write_scores(const Mixture& mixture, std::span<double> part);
  void write_probes(const Mixture& probes, std::span<double> part) const;
  void write_pull(const Mixture& mixture, const Mixture& tilt, std::span<double> part);
  void write_class_products(std::span<double> part) const;
  void write_contests(std::span<const Mixture> mixtures, std::span<double> part);

  const PublicTerms& terms_;
  ScoreLayout layout_;
  std::span<const double> raw_;
  const Frame* frame_ = nullptr;
  std::vector<double> framed_;   // The rows, with t for their terms.
  std::vector<double> weights_;  // ω
  std::vector<double> chances_;
  std::vector<double> spare_;
};

// Shortens it if need be. One that is not finite becomes 0.
void cut_to_length(std::span<double> vector, double length);

}  // namespace wmlr::privacy
