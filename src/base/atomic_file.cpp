#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

namespace fs = std::filesystem;

// The paths of the temporary files, where a signal handler can read them.
std::array<std::atomic<const char*>, kMaxOpenOutputs> unfinished_files;

void swap_unfinished(const char* old_path, const char* new_path) {
  for (auto& slot : unfinished_files) {
    const char* expected = old_path;
    if (slot.compare_exchange_strong(expected, new_path)) {
      return;
    }
  }
}

[[noreturn]] void cannot_write(const std::string& path, int code = errno) {
  throw InputError(fmt::format("cannot write {}: {}", path == "-" ? "standard output" : path,
                               std::generic_category().message(code)));
}

// Here "-" is standard output.
bool same_regular_file(const std::string& a, const std::string& b) {
  const auto file = [](const std::string& path) { return path == "-" ? "/dev/stdout" : path; };
  std::error_code absent;
  return fs::is_regular_file(file(a), absent) && fs::equivalent(file(a), file(b), absent);
}

// The file at the end of the links need not exist yet. The links must not form a loop.
fs::path follow_links(fs::path path) {
  std::error_code absent;
  while (fs::is_symlink(path, absent)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

bool same_new_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  const auto resolve = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(follow_links(path), absent), absent);
  };
  return a != "-" && b != "-" && !fs::exists(a, absent) && resolve(a) == resolve(b);
}

// Its start only, if it is long. Nothing is taken from a pipe.
std::string first_line(const std::string& path) {
  std::array<char, 1024> line{};
  if (std::error_code absent; path != "-" && fs::is_regular_file(path, absent)) {
    std::ifstream(path).get(line.data(), line.size());
  }
  return line.data();
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat earlier {};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  const bool is_free = !exists && errno == ENOENT && !path_.empty();
  // A file that the shell opened for us, as with `-o /dev/stdout >> log`, must not be replaced.
  if (path_ == "-" || same_regular_file(path_, "-")) {
    descriptor_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (same_regular_file(path_, "/dev/stderr")) {
    descriptor_ = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (is_free || (S_ISREG(earlier.st_mode) && access(path_.c_str(), W_OK) == 0)) {
    const fs::path target = follow_links(path_);
    std::random_device random;
    target_ = target;
    temporary_ = target.parent_path() / fmt::format(".wmlr-{:08x}{:08x}.tmp", random(), random());
    swap_unfinished(nullptr, temporary_.c_str());
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (exists && descriptor_ >= 0) {
      // Not every user may give a file away, and not every file system has permissions.
      [[maybe_unused]] const int owned = fchown(descriptor_, earlier.st_uid, earlier.st_gid);
      fchmod(descriptor_, earlier.st_mode & 0777U);
    }
  } else if (!S_ISREG(earlier.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  }
  if (descriptor_ < 0) {
    swap_unfinished(temporary_.c_str(), nullptr);
    cannot_write(path_);
  }
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
  if (!temporary_.empty()) {
    unlink(temporary_.c_str());  // After commit(), it is gone already.
    swap_unfinished(temporary_.c_str(), nullptr);
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      cannot_write(path_);
    }
  }
}

void AtomicFile::finish() {
  if (descriptor_ >= 0 && ((!temporary_.empty() && fsync(descriptor_) != 0) ||
                           close(std::exchange(descriptor_, -1)) != 0)) {
    cannot_write(path_);
  }
}

void AtomicFile::commit() {
  finish();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    cannot_write(path_);
  }
}

AtomicFile& OutputFiles::add(std::string path) {
  if (!files_.empty()) {
    files_.back().finish();
  }
  return files_.emplace_back(std::move(path));
}

void OutputFiles::commit() {
  for (AtomicFile& file : files_) {
    file.finish();
  }
  for (AtomicFile& file : files_) {
    file.commit();
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  std::vector<std::string> checked;
  for (const auto& output : outputs) {
    if (output.empty()) {
      continue;
    }
    for (const auto& input : inputs) {
      if (same_regular_file(output, input == "-" ? "/dev/stdin" : input)) {
        throw InputError(fmt::format("the output {} would overwrite the input {}", output, input));
      }
    }
    // Opening a pipe would wait for its reader.
    if (std::error_code absent; !fs::is_other(output, absent)) {
      const AtomicFile trial(output);
    } else if (access(output.c_str(), W_OK) != 0) {
      cannot_write(output);
    }
    for (const auto& other : checked) {
      if ((output == "-" && other == "-") || same_regular_file(output, other) ||
          same_new_file(output, other)) {
        throw InputError(fmt::format("the outputs {} and {} are the same file", other, output));
      }
    }
    checked.push_back(output);
  }
}

void check_output_is_no_data(const std::string& output, const std::vector<std::string>& inputs,
                             std::string_view own_start) {
  const std::string line = first_line(output);
  if (line.empty() || (!own_start.empty() && line.starts_with(own_start))) {
    return;
  }
  const fs::path extension = own_start.empty() ? "" : fs::path(output).extension();
  for (const std::string& input : inputs) {
    if (first_line(input) == line ||
        (!extension.empty() && fs::path(input).extension() == extension)) {
      throw InputError(
          fmt::format("the output {} looks like another input beside {}. Was the output's name "
                      "left out? To replace that file, remove it first",
                      output, input));
    }
  }
}

void discard_unfinished_files() noexcept {
  for (const auto& slot : unfinished_files) {
    if (const char* path = slot.load()) {
      unlink(path);
    }
  }
}

}  // namespace wmlr
