#include "study/text/output.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sys/file.h>

namespace acksim {
namespace {

namespace fs = std::filesystem;

std::string cause_of(int error) {
  switch (error) {
    case ENOSPC: return "the disk is full";
    case EPIPE: return "the program that read it has closed the pipe";
    case ENOENT: return "its folder does not exist";
    case EISDIR: return "it is a folder; name a file";
    default: return std::generic_category().message(error);
  }
}

OutputError failure_to_write(std::string_view name, std::string_view cause) {
  return OutputError{fmt::format("cannot write {}: {}", name, cause)};
}

bool put(std::FILE* stream, std::string_view text) {
  return text.empty() ||
         (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0);
}

/// Follows links, so that the rename replaces the file and not the link to it.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
}

}  // namespace

void write_to_stream(std::FILE* stream, std::string_view name, std::string_view text) {
  if (!put(stream, text)) throw failure_to_write(name, cause_of(errno));
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  if (fs::exists(one, ignored))
    return fs::is_regular_file(one, ignored) && fs::equivalent(one, other, ignored);
  return resolved(one) == resolved(other);
}

void refuse_to_overwrite(const fs::path& path, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    if (is_same_file(path, input)) {
      throw OutputError{fmt::format("will not write {}: it is the input {}. Choose another name",
                                    path.string(), input.string())};
    }
  }
}

OutputFile::OutputFile(const fs::path& path, std::span<const fs::path> inputs)
    : name_(path.string()), target_(resolved(path)) {
  if (path.empty()) throw OutputError{"cannot write a file with an empty name"};
  refuse_to_overwrite(path, inputs);
  std::error_code ignored;
  const fs::file_status older = fs::status(path, ignored);
  if (fs::exists(older)) {
    // Appending changes nothing yet, and refuses a folder or a protected file.
    stream_ = std::fopen(name_.c_str(), "ab");
    if (stream_ == nullptr) fail(errno);
    if (!fs::is_regular_file(older)) return;
    if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail(errno);
  }
  for (int attempt = 1; stream_ == nullptr; ++attempt) {
    draft_ = target_.parent_path() / fmt::format(".acksim-draft-{}", attempt);
    stream_ = std::fopen(draft_.string().c_str(), "wbx");
    if (stream_ == nullptr && errno != EEXIST) fail(errno);
  }
  if (fs::exists(older)) fs::permissions(draft_, older.permissions(), ignored);
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) static_cast<void>(std::fclose(stream_));
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void OutputFile::write(std::string_view text) {
  if (!put(stream_, text)) fail(errno);
}

void OutputFile::commit() {
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail(errno);
  if (draft_.empty()) return;
  std::error_code error;
  fs::rename(draft_, target_, error);
  if (error) fail(error.value());
  draft_.clear();
}

void OutputFile::fail(int error) const {
  std::error_code ignored;
  const bool older_kept = fs::is_regular_file(target_, ignored);
  throw failure_to_write(name_, cause_of(error) + (older_kept ? ". The earlier file is unchanged" : ""));
}

GrowingFile::GrowingFile(const fs::path& path, std::span<const fs::path> inputs)
    : path_(path), stream_(nullptr, [](std::FILE* stream) { return std::fclose(stream); }) {
  refuse_to_overwrite(path, inputs);
  std::error_code ignored;
  if (fs::is_other(path, ignored)) throw failure_to_write(path.string(), "it is not a plain file");
  stream_.reset(std::fopen(path.string().c_str(), "a+b"));
  if (!stream_) throw failure_to_write(path.string(), cause_of(errno));
  // The system frees the lock when the process ends, so a killed run leaves none behind.
  if (flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw failure_to_write(path.string(),
                           "it is in use by another run. Wait for that one to end, or name another file");
  }
}

void GrowingFile::keep_only(std::uintmax_t bytes) {
  std::error_code error;
  fs::resize_file(path_, bytes, error);
  if (error) throw failure_to_write(path_.string(), cause_of(error.value()));
}

void GrowingFile::append(std::string_view text) {
  if (put(stream_.get(), text)) return;
  const std::string cause = cause_of(errno);
  throw failure_to_write(path_.string(),
                         cause + ". What it holds is kept, and the same command goes on from there");
}

void write_file(const fs::path& path, std::string_view text, std::span<const fs::path> inputs) {
  OutputFile file{path, inputs};
  file.write(text);
  file.commit();
}

}  // namespace acksim
