#include "cli/run.hpp"

#include <exception>
#include <new>

#include "base/memory.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "wmlr/error.hpp"

namespace wmlr::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;
constexpr int kNoFit = 3;

int fail(int status, const char* message) {
  print_message("error", message);
  return status;
}

}  // namespace

int run(int argc, const char* const* argv, const Cluster* cluster) {
  const StopSignals signals;
  try {
    parse_and_run(argc, argv, [=](Flags& program) {
      declare_fit(program, cluster);
      declare_predict(program);
      declare_check(program, cluster);
      declare_questions(program);
      declare_simulate(program);
      declare_convert(program);
      declare_reproduce(program);
      declare_completion(program);
    });
    return 0;
  } catch (const InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const FitError& error) {
    return fail(kNoFit, error.what());
  } catch (const OutOfMemory& error) {
    return fail(kFailure, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kFailure, "out of memory");
  } catch (const std::exception& error) {
    return fail(kFailure, error.what());
  }
}

}  // namespace wmlr::cli
