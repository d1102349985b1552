// wmlr show, test, curves and profile: each prints a table of a saved model.
#include "wmlr/questions.hpp"

#include <memory>
#include <string>
#include <vector>

#include "base/atomic_file.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "present/tables.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"

namespace wmlr::cli {
namespace {

struct Question {
  std::string model_path;
  std::vector<std::string> files;
  CsvFormat csv;
  std::string format = "text";
  std::string output_path = "-";
  std::string report_path;
  bool json = false;
  bool quiet = false;

  std::string table;
  std::string hypothesis;
  CurveOptions curves;
  std::vector<std::string> columns;

  // Reads the model, and refuses bad outputs before any long work.
  Model model() const {
    Model loaded = read_model(model_path);
    if (json && (format != "text" || !table.empty())) {
      throw InputError("--json excludes --format and --table");
    }
    std::vector<std::string> inputs = files;
    inputs.push_back(model_path);
    check_outputs(
        {output_path == report_path && output_path == "-" ? "" : output_path, report_path}, inputs);
    check_output_is_no_data(output_path, files);
    check_output_is_no_data(report_path, inputs, "<!");
    return loaded;
  }

  void print(const ResultTable& result) const {
    write_file(output_path, format_table(result, format));
  }
};

// Declares the flags that all four commands have. `answer` runs on the loaded model.
Question& declare_question(Flags& flags, void (*answer)(const Question&, const Model&)) {
  const auto question = std::make_shared<Question>();
  flags.file("MODEL", "Saved by wmlr fit -o", question->model_path);
  flags.option("--format", "NAME", report::format_names() + " [text]", into(question->format));
  flags.option("-o,--output", "FILE", "Write here [standard output]", into(question->output_path));
  flags.toggle("-q,--quiet", "Show no progress and no warnings", question->quiet);
  flags.action([question, answer] { answer(*question, question->model()); });
  return *question;
}

void declare_data(Flags& flags, const std::string& help, Question& question) {
  flags.repeatable("DATA", "FILE", help,
                   [&question](const auto& paths) { question.files = paths; });
  declare_options(flags, question.csv);
}

void answer_show(const Question& question, const Model& model) {
  std::string text = question.json ? to_json(model) : summary(model);
  if (!question.table.empty() || question.format != "text") {
    text = format_table(table_of(model, question.table.empty() ? "estimates" : question.table),
                        question.format);
  }
  if (!question.report_path.empty()) {
    write_file(question.report_path, html_report(model));
  }
  if (question.output_path != question.report_path) {
    write_file(question.output_path, text);
  }
  print_warnings(model.warnings, question.quiet);
}

void answer_test(const Question& question, const Model& model) {
  const HypothesisTest test = wald_test(model, question.hypothesis);
  write_file(question.output_path,
             question.json ? to_json(test) : format_table(table_of(test), question.format));
  print_warnings(test.warnings, question.quiet);
}

void answer_curves(const Question& question, const Model& model) {
  question.print(class_curves(model, question.curves, sources_of(question.files, question.csv)));
}

void answer_profile(const Question& question, const Model& model) {
  const ResultTable table =
      class_profiles(model, sources_of(question.files, question.csv), question.columns,
                     ProgressLine(question.quiet).observer());
  question.print(table);
}

}  // namespace

void declare_questions(Flags& program) {
  Flags flags =
      program.subcommand("show", "Print a saved model or one of its tables, or write its report");
  Question& show = declare_question(flags, answer_show);
  flags.option("--table", "NAME", report::table_names(), into(show.table));
  flags.toggle("--json", "Print the model in place of its summary", show.json);
  flags.option("--report", "FILE.html", "Write its page of plots, without rows",
               into(show.report_path));

  flags = program.subcommand("test", "Test a hypothesis about a saved model's parameters");
  Question& test = declare_question(flags, answer_test);
  flags.option("HYPOTHESIS", "TEXT",
               "Such as 'x@1 = x@2', for x in components 1 and 2, or 'region'",
               into(test.hypothesis));
  flags.require("HYPOTHESIS");
  flags.toggle("--json", "Print the result as JSON", test.json);

  flags = program.subcommand("curves", "Each class's curve, with a confidence band");
  Question& curves = declare_question(flags, answer_curves);
  declare_options(flags, curves.curves);
  flags.require("--along");
  declare_data(flags, "Tables that give the range and the means of numeric columns", curves);

  flags = program.subcommand("profile", "Describe each class by any columns of the data");
  Question& profile = declare_question(flags, answer_profile);
  flags.repeatable("--column", "NAME", "Or 'factor(NAME)' for numbers as levels; repeat for more",
                   [&profile](const auto& names) { profile.columns = names; });
  flags.require("--column");
  declare_data(flags, "Tables with the response, each one site", profile);
  flags.require("DATA");
}

}  // namespace wmlr::cli
