#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "validation/import/source.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's.

namespace acksim::validation {

inline constexpr std::size_t kMostPipedBytes = 256 << 20;  // A pipe may never end.

/// The text of a file, a piece of whole lines at a time: unpacked, without colours, with plain spaces.
class TextStream {
 public:
  explicit TextStream(std::filesystem::path path);
  /// The source must outlive it.
  explicit TextStream(const Source& source);

  /// A null character follows it.
  [[nodiscard]] std::string_view piece() const { return piece_; }
  [[nodiscard]] bool is_last() const { return !file_; }
  /// Drops so many bytes off the front of the piece, and adds the next lines to the rest.
  std::string_view advance(std::size_t used);
  /// Moves to the next piece. False, and stays, if there is none.
  bool next();
  /// Of an offset in the piece, from 1.
  [[nodiscard]] std::int64_t line_of(std::size_t offset) const;
  /// All from this piece to the end, which must come within `limit` bytes.
  std::string rest(std::size_t limit);

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  void open();
  /// Appends to the buffer, and closes the file at its end.
  void read_block();

  std::filesystem::path path_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::string buffer_;
  std::string begun_line_;  // What has been read past the piece.
  std::string_view piece_;
  std::uint64_t bytes_read_ = 0;
  std::int64_t lines_dropped_ = 0;
};

}  // namespace acksim::validation
