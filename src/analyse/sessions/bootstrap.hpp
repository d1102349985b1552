// The two bootstraps. Each fits many data sets that the sites draw, and sees only their sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyse/sessions/round.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr {

// Fits replicates in waves, so that one round serves many. Their results are taken in order.
class Replicates {
 public:
  Replicates(const Replicates&) = delete;
  Replicates& operator=(const Replicates&) = delete;
  virtual ~Replicates() = default;

  bool done() const { return counted_ && wave_.empty(); }
  Progress progress() const;
  void fill(Round& round) const;
  void accept(const Round& round, std::span<const double> sums);

 protected:
  struct Refit {
    std::optional<std::uint64_t> seed;
    std::optional<FitSession> fit = {};  // Once finished, empty if these rows have no fit.
    Matrix overlap = {};                 // Of the original's classes with this fit's, if asked for.
    std::optional<Task::Kind> next = Task::Kind::kRows;  // Empty once finished.
  };

  // The original must outlive this.
  Replicates(const FitSession& original, const FitOptions& options, Resampling resampling,
             std::size_t sites, std::size_t count);

  // Far from the streams of the search, and its own for each replicate of each series.
  std::uint64_t seed_of(std::size_t series, std::size_t replicate) const;

  // The seeds of up to `most` further replicates. None ends the bootstrap.
  virtual std::vector<std::optional<std::uint64_t>> next_seeds(std::size_t most) = 0;
  virtual void take(const Refit& refit) = 0;

  const FitSession& original() const { return original_; }
  FitOptions& refit_options() { return options_; }
  std::size_t count() const { return count_; }

 private:
  void take_copies(std::span<const double> copies);
  void advance(Refit& refit, std::span<const double> sums) const;

  const FitSession& original_;
  FitOptions options_;
  std::shared_ptr<Resampling> resampling_;
  std::size_t count_;
  bool counted_ = false;  // Whether the sites have said how many copies they have.
  std::size_t wave_size_ = 1;
  std::size_t finished_ = 0;
  std::vector<Refit> wave_;
};

// Errors, percentile intervals and a covariance, from refits to resamples of the rows or groups.
class BootstrapErrors final : public Replicates {
 public:
  BootstrapErrors(const FitSession& original, const FitOptions& options, std::size_t sites);

  // Once done. Throws FitError if most resamples had no fit.
  void add_to(Model& model) const;

 private:
  std::vector<std::optional<std::uint64_t>> next_seeds(std::size_t most) override;
  void take(const Refit& refit) override;

  std::size_t started_ = 0;
  std::vector<std::vector<double>> estimates_;  // Of each refit, as parameters_of() lists them.
  std::size_t relabelled_ = 0;
  std::size_t separated_ = 0;
};

// The parametric bootstrap of the likelihood ratio (McLachlan 1987), of `smaller` against the fit
// with one more component.
class BootstrapTest final : public Replicates {
 public:
  BootstrapTest(const FitSession& original, const FitOptions& options, std::size_t sites,
                const Model& smaller);

  double p_value() const;  // Once done.

 private:
  std::vector<std::optional<std::uint64_t>> next_seeds(std::size_t most) override;
  void take(const Refit& refit) override;
  std::size_t enough() const { return (count() + 1) / 10; }

  std::optional<double> observed_;  // The data's own ratio.
  std::size_t drawn_ = 0;
  std::size_t reached_ = 0;  // The replicates whose ratio is at least that.
};

}  // namespace wmlr
