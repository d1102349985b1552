// Steps from noisy scores. None is ever rejected, since that would take another query.
//
// The parameters θ are each class's line, its log σ if it has one, and its log weight. The last
// class's log weight is left out, as the others are measured against it. The scores ψ are the mean
// of people's parts in Sum::kScores, with each class's chance less its weight, in the same order.
#pragma once

#include <vector>

#include "estimate/privacy/population.hpp"

namespace wmlr::privacy {

inline constexpr double kLeastClassWeight = 0.01;

// One class, with the mean and the spread of the response.
Mixture first_guess(const Population& population);

// k classes around the line of one. They differ mostly in level if `parallel`, or else at random.
Mixture start_around(const PrivateClass& one, std::size_t k, bool parallel,
                     const Population& population, Random& random);

// The matrix that takes a query's sums, over the number of people, to ψ.
Matrix scores_from_sums(const Mixture& mixture, const Population& population);

// Of gradient EM: the step in θ that would be right were the classes known.
Vector em_step(const Mixture& mixture, std::span<const double> sums, const Population& population);

// −∂ψ/∂θ were the classes known.
Matrix complete_slopes(const Mixture& mixture, const Population& population);

// Of one person who is known to be in a class: −∂ψ/∂θ for its line, over the products, and for σ.
double line_slope(const PrivateClass& of, const Population& population);
double sigma_slope(const Population& population);

// What each entry of ψ is of the log-likelihood's gradient, about; and the information in one
// person whose class is known.
Vector score_units(const Mixture& mixture, const Population& population);
Matrix information_of(const Mixture& mixture, const Population& population);

// The most that a step moves a line, in its noise, or a log σ or log weight.
double length_of(const Vector& step, const Mixture& mixture, const Population& population);

// About the length of what this noise in the sums adds to the step of a class's line.
double noise_in_line(const PrivateClass& of, const Population& population, double noise);

// Each part of a step is shrunk as far as it is likely to be noise. Or else a class that the noise
// has made small would take longer steps at random, and never return.
Vector shrunk(Vector step, const Mixture& mixture, const Population& population, double noise);

Mixture shifted(Mixture mixture, const Vector& step, const Population& population);
Mixture normalised(Mixture mixture);  // Its weights are above their least, and add to 1.
Mixture moved(Mixture mixture, const Vector& step, const Population& population);  // Both.

// −∂ψ/∂θ, and the variance of one person's ψ. They would cost more than the fit itself to measure,
// so they come from people who are drawn from the mixture, with normal terms that have the measured
// products. Since ψ has a mean of 0 at every θ, the first is the mean of ψ times the gradient of
// the person's log-likelihood. The products already allow for ω, and the drawn rows get it again,
// which errs toward larger standard errors.
struct Rehearsal {
  Matrix slopes;
  Matrix variance;
};
Rehearsal rehearse(const Mixture& mixture, const Population& population, std::size_t people);

}  // namespace wmlr::privacy
