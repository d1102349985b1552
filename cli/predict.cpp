// wmlr predict
#include "wmlr/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "base/atomic_file.hpp"
#include "cli/commands.hpp"
#include "cli/csv_output.hpp"
#include "cli/terminal.hpp"

namespace wmlr::cli {
namespace {

struct PredictArguments {
  std::string model_path;
  File data;
  PredictOptions options;
  std::string output_path = "-";
  bool quiet = false;
};

// Scripts read these columns by place, so a new one goes last. Only kept columns come before them.
Table prediction_table(const Model& model, Prediction& prediction,
                       const PredictArguments& arguments, std::vector<double>& responses) {
  Table table{"predictions", prediction.rows, {}};
  const auto add_each_component = [&](std::string_view name, const std::vector<double>& matrix) {
    for (std::size_t j = 0; j < prediction.k; ++j) {
      table.columns.push_back(
          {fmt::format("{}_{}", name, j + 1), Numbers{matrix.empty() ? nullptr : &matrix[j],
                                                      static_cast<std::ptrdiff_t>(prediction.k)}});
    }
  };
  if (!prediction.by_group) {
    table.columns.push_back({"mean", Numbers{prediction.mean.data()}});
    add_each_component("mean", prediction.component_means);
  }
  add_each_component("probability", prediction.probabilities);
  table.columns.push_back({"component", numbered_from_one(prediction.component, prediction.k)});
  if (arguments.options.level) {
    table.columns.push_back({"lower", Numbers{prediction.lower.data()}});
    table.columns.push_back({"upper", Numbers{prediction.upper.data()}});
  }
  const std::size_t response = response_index(model, arguments.options.response);
  if (!response_model(model, response).random_terms.empty() && !prediction.by_group) {
    table.columns.push_back({"own_curve", Numbers{prediction.own_curve.data()}});
  }
  if (arguments.options.marks()) {
    responses.assign(prediction.responses.begin(), prediction.responses.end());
    table.columns.push_back({"responses", Numbers{responses.data()}});
  }
  for (auto place = 0; KeptColumn & column : prediction.kept) {
    while (std::ranges::count(table.columns, column.name, &Column::name) > 0) {
      column.name = "data_" + column.name;
    }
    table.columns.insert(table.columns.begin() + place++, {column.name, std::move(column.cells)});
  }
  return table;
}

void run_predict(const PredictArguments& arguments) {
  arguments.options.validate();
  const Model model = read_model(arguments.model_path);
  check_outputs({arguments.output_path}, {arguments.model_path, arguments.data.path});
  check_output_is_no_data(arguments.output_path, {arguments.model_path, arguments.data.path});
  Prediction prediction =
      predict(model, arguments.data, arguments.options, ProgressLine(arguments.quiet).observer());
  AtomicFile file(arguments.output_path);
  std::vector<double> responses;
  write_csv(prediction_table(model, prediction, arguments, responses), file,
            arguments.options.threads);
  file.commit();
  print_warnings(prediction.warnings, arguments.quiet);
}

}  // namespace

void declare_predict(Flags& program) {
  Flags flags = program.subcommand("predict", "Score rows under a saved model, as CSV");
  const auto arguments = std::make_shared<PredictArguments>();
  flags.file("MODEL", "Saved by wmlr fit -o", arguments->model_path);
  flags.file("DATA", "A CSV file; - is standard input", arguments->data.path);
  declare_options(flags, arguments->options);
  flags.option("-o,--output", "FILE", "Write here [standard output]", into(arguments->output_path));
  flags.toggle("-q,--quiet", "Show no progress and no warnings", arguments->quiet);
  declare_options(flags, arguments->data.format);
  flags.action([arguments] { run_predict(*arguments); });
}

}  // namespace wmlr::cli
