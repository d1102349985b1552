// Drives a fit by hand. Each message passes through bytes, as it would between machines.
#include <algorithm>
#include <functional>
#include <iostream>
#include <wmlr/engine.hpp>
#include <wmlr/report.hpp>
#include <wmlr/simulate.hpp>

int main() {
  namespace engine = wmlr::engine;
  const wmlr::Simulation data = wmlr::simulate({.n = 900, .d = 1, .k = 2, .intercept = true});
  const wmlr::Specification specification{.formula = "y ~ x1"};
  const wmlr::FitOptions options;

  std::vector<engine::Site> sites;
  std::vector<engine::Description> descriptions;
  for (const wmlr::Source& rows : data.sites(3)) {
    sites.push_back(engine::Site({rows}, specification, {.number = sites.size()}));
    descriptions.push_back(engine::Description::from_bytes(sites.back().description().to_bytes()));
  }

  engine::FitSession session(specification, options, descriptions);
  while (!session.done()) {
    const std::string message = session.request().to_bytes();
    std::vector<double> total(session.request().answer_size());
    for (engine::Site& site : sites) {
      const std::vector<double> answer = site.answer(engine::Request::from_bytes(message));
      std::ranges::transform(total, answer, total.begin(), std::plus());
    }
    session.accept(total);
  }
  std::cout << wmlr::summary(session.result().model);
}
