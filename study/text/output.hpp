#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace acksim {

/// Output could not be written. The message names the place, the cause and what was kept.
class OutputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Takes output piece by piece.
using TextSink = std::function<void(std::string_view)>;

/// Writes and flushes, or throws OutputError. `name` is the stream's name for people.
void write_to_stream(std::FILE* stream, std::string_view name, std::string_view text);

/// Whether two paths name one file, through any links, or would once it exists.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// Throws OutputError if writing `path` would replace one of the inputs.
void refuse_to_overwrite(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

/// A file that appears whole or not at all: text goes to a draft beside it, which `commit` renames. Without
/// a commit the draft is removed and an older file stays as it was. A device or pipe is written directly.
/// Open it before the long work, so that a bad path fails at once. Every failure is an OutputError.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);
  OutputFile(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  /// Each call reaches the system, so hand over large pieces.
  void write(std::string_view text);
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  // Empty when writing directly, and after the commit.
  std::FILE* stream_ = nullptr;
};

/// A file that grows in place, so that what is written outlasts a full disk or a kill. It is created if need
/// be. It is locked while open: a second writer gets an OutputError.
class GrowingFile {
 public:
  GrowingFile(const std::filesystem::path& path, std::span<const std::filesystem::path> inputs);

  /// Cuts off what follows the first `bytes`.
  void keep_only(std::uintmax_t bytes);
  void append(std::string_view text);

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

/// All of an OutputFile in one call.
void write_file(const std::filesystem::path& path, std::string_view text,
                std::span<const std::filesystem::path> inputs);

}  // namespace acksim
