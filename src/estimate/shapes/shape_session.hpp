// A fit that may choose k, and with it the shape that the classes share. Each shape is fitted by a
// FitSession of its own, and several share a round.
//
//   1. The model as written is searched over the range of k. An open range begins as 1 to 3.
//   2. From the smallest k up, each tries the best shape of the k before, and then changes one part
//      of its best shape at a time, for as long as that lowers the score. See trial.hpp. The sweep
//      ends one k beyond the leader, where it changes no part unless that k comes close.
//   3. An open range grows while further plain classes may win, and the sweep goes on.
//   4. The shape that is chosen gets the full search. That too may change the leader.
//
// The sweep takes up each k as soon as its plain search is done. That saves rounds, and a larger k
// soon learns that a shape has outclassed it.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "estimate/session/session.hpp"
#include "estimate/shapes/ends.hpp"
#include "estimate/shapes/neighbours.hpp"
#include "estimate/shapes/standings.hpp"
#include "estimate/shapes/trial.hpp"
#include "estimate/shapes/withheld_fits.hpp"

namespace wmlr {

namespace shapes {

// A narrower search than the user's, for a fit that serves another model.
struct Scope {
  std::size_t least_k = 1;  // These three are of an open range.
  std::size_t most_k = kMaxComponents;
  std::size_t look_ahead = 2;  // Three lines can fit far better than one where two do not.
  MayAdd may_add = {};
  std::optional<Schema> schema = {};
};

}  // namespace shapes

class ShapeSession {
 public:
  // Throws what a FitSession does.
  ShapeSession(const Specification& specification, const FitOptions& options,
               const std::vector<Description>& sites, Sites kind = Sites::kOwn,
               shapes::Scope scope = {});

  bool done() const { return chosen_ != nullptr && chosen_->fit.done(); }
  bool may_vary() const { return options_.shape == Shape::kAuto && chosen_ == nullptr; }
  Progress progress() const;

  std::vector<Question> questions() const;

  // The sums of the questions, end to end. The search goes on without a shape that has kNoDesign.
  // Where sums are withheld, the fit is that of the pooled rows or throws WithheldError.
  void accept(std::span<const double> sums);

  FitSession& fit() const { return chosen_->fit; }  // Once done.

 private:
  // One shape at one k or, in a search, over the whole range.
  struct Run {
    shapes::Candidate candidate;
    std::optional<std::size_t> k;
    FitSession fit;
    bool set_aside = false;

    bool is_busy() const { return !set_aside && !fit.solved() && !fit.done(); }
  };
  struct Entry {
    shapes::Candidate candidate;
    std::size_t k;
    // The fit to start from, if not the best of this k.
    std::optional<shapes::Standing> origin = {};

    bool operator==(const Entry& other) const {
      return k == other.k && candidate == other.candidate;
    }
  };

  bool give(Run& run, std::span<const double> sums);  // False if the run has ended.
  void note_refusals(const Run& run);
  void record(const Run& run);
  void advance();
  bool settle_plain_model();
  bool take_next_step();
  void tell_plain_search(Run& plain);
  bool widen(Run& search, std::size_t best_k) const;
  std::size_t last_k(const Specification& shape, std::size_t best_k) const;
  bool plan_trials(Run& plain);
  void plan_steps(const Specification& best, std::size_t k);
  void plan_class_formula(std::size_t k);
  bool plan_scales();
  bool plan(Entry entry);
  shapes::TrialPlan plan_for(const Entry& entry) const;
  void start_trials();
  void start_search(const Specification& shape);
  bool start(const shapes::Candidate& candidate, std::optional<std::size_t> k, FitOptions options,
             FitSession::MakeSolver solver);
  Run* search_of(const Specification& shape);
  void choose(Run& search);

  Specification written_;
  FitOptions options_;
  shapes::Scope scope_;
  bool open_range_;
  bool remote_;  // The sites are other organisations', and may withhold sums.

  std::list<Run> runs_;  // The first is the model as written. Trials leave once they are solved.
  std::optional<shapes::PlainModel> plain_model_;
  std::optional<shapes::Neighbours> neighbours_;
  std::optional<shapes::Standings> standings_;
  shapes::WithheldFits withheld_;
  std::vector<Entry> planned_;  // All so far.
  std::deque<Entry> waiting_;
  std::map<std::size_t, Specification> swept_;  // For each k, the last whose neighbours were tried.
  std::vector<Specification> searched_;         // Those that have had a search, even if it failed.
  Communication communication_;
  Run* chosen_ = nullptr;
};

}  // namespace wmlr
