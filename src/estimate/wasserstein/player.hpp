// The model or the witness, as the passes of transport see it. Both are put to the rows in the
// witness's design, and lengths are in the units of its r.
#pragma once

#include <span>

#include "engine/passes/transport.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr::wasserstein {

// A t law has a finite distance from another only above 2 degrees of freedom.
inline constexpr double kLeastDegrees = 2.1;

// One reply, as means over the rows and in the entries of the θ that moves.
struct Reading {
  double value = NAN;  // Of W₂², or of the dual.
  double std_error = NAN;
  double rows = 0;  // As many independent rows would say as much.
  Vector gradient = {};
  Matrix curvature = {};
  Matrix scatter = {};  // The mean square of the rows' gradients.
};

class Player {
 public:
  // The problems must outlive the player.
  Player(const Problem& of, const Problem& of_witness);

  // Takes the query's sums off the front. This must be the player in which it differentiates.
  Reading read(const Query& query, std::span<const double>& sums) const;

  // Its own query, with zeros for the columns and slopes that only the witness has.
  Query query(QueryKind kind, const Parameters& theta) const;

  const Problem& problem;
  const Problem& design;   // The witness's.
  const ParameterMap map;  // The problem's, with kLeastDegrees.

 private:
  Matrix from_local(const double* triangle, std::size_t local) const;

  Matrix term_moments_;  // Of what multiplies each entry of a column of θ: x, 1, u or c.
};

struct Position {
  const Player& player;
  const Parameters& theta;
};

Query transport_query(QueryKind kind, const Position& model, const Position& witness,
                      double fraction, TransportDetail detail, Mover mover);

}  // namespace wmlr::wasserstein
