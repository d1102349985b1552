// Times the weighted Gram matrix of 100,000 × 128 beside OpenBLAS's syrk, on one thread.
// usage: bench_gram LIBRARY, the shared library of the scipy-openblas32 package
//
// syrk gets rows that are already weighted, and its best of two layouts and of whole or cache-sized
// calls. Our pass centres and weights the rows as it goes, and has two more columns.
#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "common/rounds.hpp"
#include "measure.hpp"
#include "targets.hpp"

namespace wmlr::bench {
namespace {

constexpr int kRows = 102'400;
constexpr int kColumns = 128;

// OpenBLAS picks its kernel as it loads, and can be told which.
class OpenBlas {
 public:
  OpenBlas(const char* path, const char* kernel) {
    setenv("OPENBLAS_CORETYPE", kernel, 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    library_ = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    if (library_ == nullptr) {
      throw std::runtime_error(dlerror());
    }
  }

  std::string kernel() const { return symbol<char*()>("scipy_openblas_get_corename")(); }

  // Adds up the Gram matrices of consecutive slabs of `cells`.
  Work gram(const std::vector<double>& cells, int slab_rows, bool by_rows) const {
    using Syrk = void(int, int, int, int, int, double, const double*, int, double, double*, int);
    return [=, &cells, syrk = symbol<Syrk>("scipy_cblas_dsyrk")] {
      constexpr int kColumnMajor = 102;
      constexpr int kLower = 122;
      constexpr int kPlain = 111;
      constexpr int kTransposed = 112;
      std::vector<double> sums(std::size_t{kColumns} * kColumns);
      for (std::size_t row = 0; row < kRows; row += slab_rows) {
        syrk(kColumnMajor, kLower, by_rows ? kPlain : kTransposed, kColumns, slab_rows, 1,
             &cells[row * kColumns], by_rows ? kColumns : slab_rows, 1, sums.data(), kColumns);
      }
    };
  }

 private:
  template <typename Function>
  Function* symbol(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(library_, name));
  }

  void* library_;
};

void compare_with_syrk(const char* path) {
  const Simulation data = simulate({.n = kRows, .d = kColumns});
  FitOptions options;
  options.k = 2;
  options.threads = 1;
  trial::Rounds rounds(data.sites(1), data.truth.specification, options);
  print_head("A weighted Gram matrix at d = 128, on one thread",
             {"Vectors", "wmlr", "OpenBLAS kernel", "syrk", "syrk / wmlr"});
  on_each_target([&](const std::string& target) {
    const std::vector<const char*> kernels =
        target == "AVX-512" ? std::vector{"SkylakeX", "Cooperlake"} : std::vector{"Haswell", "Zen"};
    std::vector<Work> works = {
        [&] { rounds.ask(spectral_query(rounds.problem().residual_coefficients)); }};
    std::vector<std::string> names = {""};
    for (const char* kernel : kernels) {
      const OpenBlas blas(path, kernel);
      for (const int slab_rows : {kRows, 512}) {
        works.push_back(blas.gram(data.x, slab_rows, true));
        works.push_back(blas.gram(data.x, slab_rows, false));
      }
      names.resize(works.size(), blas.kernel());
    }
    const std::vector<double> times = side_by_side(works, 9);
    const auto best = std::min_element(times.begin() + 1, times.end());
    print_row({target, fmt::format("{:.1f} ms", 1e3 * times[0]), names[best - times.begin()],
               fmt::format("{:.1f} ms", 1e3 * *best), fmt::format("{:.2f}", *best / times[0])});
  });
}

}  // namespace
}  // namespace wmlr::bench

int main(int count, char** words) {
  if (count != 2) {
    fmt::print(stderr, "usage: bench_gram LIBRARY\n");
    return 2;
  }
  wmlr::bench::compare_with_syrk(words[1]);
}
